#include <sys/utsname.h>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

std::string copy_plugins(const Lab& lab, int count) {
  for (int i = 0; i < count; ++i) copy_path(lab.asset("plugin.so"), lab.path(text("plugins/", i, ".so")));
  return lab.path("plugins");
}

void load_and_unload(Lab& lab) {
  constexpr int kPlugins = 100;
  const std::string plugins = copy_plugins(lab, kPlugins);
  Jvm& jvm = lab.launch();
  jvm.belay(Words{"start", "-e", finest_cpu_event(), "-i", "250us", "--nativemem", "16k", "--nativelock", "0",
                  "--trace", "Neighbour.runPlugins", "--nostop", "--ttsp", "--proc", "1"} +
            (lab.is_belay() ? counter_flags() : Words{}));
  for (int i = 0; i < lab.size(20, 400); ++i) {
    jvm.send("Neighbour.runPlugins", plugins, kPlugins, 300, 0);
    jvm.dump();
    jvm.receive();
  }
  jvm.stop().require_samples("Neighbour.runPlugin", 100);
}

void thousands(Lab& lab) {
  constexpr int kPlugins = 2500;
  const std::string plugins = copy_plugins(lab, kPlugins);
  Jvm& jvm = lab.launch();
  jvm.belay({"start", "-e", "cpu", "-i", "1ms"});
  jvm.call("Neighbour.runPlugins", plugins, kPlugins, 0, 1);
  jvm.stop();
  jvm.belay({"start", "-e", "cpu", "-i", "1ms"});
  for (const int plugin : {0, kPlugins - 1})
    jvm.call("Neighbour.runPlugin", text(plugins, "/", plugin, ".so"), 200'000, 1);
  const Profile spinning = jvm.stop().under("Neighbour.runPlugin");
  spinning.require_samples("Neighbour.runPlugin", 60);
  require_at_least("percent of samples that name the libraries' function", spinning.percent("plugin_spin"),
                   95);
}

// a.so and b.so differ in their names, and in their build ids if they have any, but not in their layout.
std::string make_twins(const Lab& lab, bool with_ids) {
  constexpr std::string_view kIdNote("\x03\0\0\0GNU\0", 8);
  const std::string folder = make_directory(lab.path(with_ids ? "with-ids" : "without-ids"));
  std::string bytes = read_file(lab.asset("plugin.so"));
  const size_t note = bytes.find(kIdNote);
  require(note != std::string::npos, "plugin.so has no build id");
  if (!with_ids) bytes[note] = 'x';
  write_file(folder + "/a.so", bytes);
  if (with_ids) bytes[note + kIdNote.size()] ^= 1;
  for (size_t at = 0; (at = bytes.find("variant_a", at)) != std::string::npos;)
    bytes.replace(at, 9, "variant_b");
  write_file(folder + "/b.so", bytes);
  return folder;
}

void require_own_names(const Profile& profile) {
  require(
      profile.under("Plugins.runA").count("variant_b") + profile.under("Plugins.runB").count("variant_a") ==
          0,
      "a sample has the name of the other library");
}

// No library lives until the worker's next look.
void first_samples(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch({.prepare = drop_privileges, .default_heap = true});
  for (const bool with_ids : {true, false}) {
    const std::string twins = make_twins(lab, with_ids);
    jvm.call("Plugins.alternate", twins, 1, 0, 0);
    jvm.belay({"start", "-i", "4ms"});
    const double truth = number(jvm.call("Plugins.alternate", twins, lab.size(12, 24), 30'000, 0));
    const Profile profile = jvm.stop({"--total"}).under("Plugins.run");
    require_own_names(profile);
    // The rest is the loader's time.
    const double named = profile.count("unexported_variant") / 1e6;
    lab.note(text(named, " of ", truth, " ms named"));
    require_at_least("milliseconds that have their library's name", named, 0.75 * truth);
    require_at_least("percent of the library's samples that reach its caller",
                     profile.under("unexported_variant").percent("Java_Neighbour_runPlugin"), 100);

    jvm.belay({"start", "-i", "4ms"});
    jvm.call("Plugins.alternate", twins, lab.size(8, 16), 30'000, 1);
    const Profile of_deleted = jvm.stop();
    of_deleted.require_samples("Plugins.run", 50);
    require_own_names(of_deleted);
  }
}

void deleted(Lab& lab) {
  utsname system{};
  uname(&system);
  const Words release = split(system.release, '.');
  if (std::pair(std::stoi(release.at(0)), std::stoi(release.at(1))) < std::pair(5, 13))
    skip("needs Linux 5.13");
  Jvm& jvm = lab.launch({.prepare = drop_privileges, .default_heap = true});
  for (const bool with_ids : {true, false}) {
    const std::string library = make_twins(lab, with_ids) + "/a.so";
    jvm.call("Neighbour.runPlugin", library, 0, 1);
    remove_path(library);
    jvm.belay({"start", "-i", "4ms"});
    jvm.call("Neighbour.runPlugin", library, 300'000, 1);
    const Profile spinning = jvm.stop().under("Neighbour.runPlugin");
    spinning.require_samples("Neighbour.runPlugin", 30);
    require_at_least("percent of samples that name a function which is not exported",
                     spinning.percent("unexported_variant_a"), 90);
  }
}

const Scenario kLibraryChurn{
    "library-churn",
    "Native libraries come and go under sampling, and each sample has the names of its own.",
    {{"load-and-unload", load_and_unload},
     {"thousands", thousands},
     {"first-samples", first_samples},
     {"deleted", deleted}}};

}  // namespace
}  // namespace belay::stress
