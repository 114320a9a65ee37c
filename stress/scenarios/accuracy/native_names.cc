#include <unistd.h>

#include <cstdlib>
#include <random>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

Profile profile_plugin(Jvm& jvm, const std::string& library) {
  jvm.call("Neighbour.runPlugin", library, 300'000, 1);
  const Profile spinning = jvm.stop().under("Neighbour.runPlugin");
  spinning.require_samples("Neighbour.runPlugin", 30);
  return spinning;
}

// The second library has unwind tables too, so only a walk can find out that they are not enough.
void debug_frame(Lab& lab) {
  lab.only_for_belay();
  for (const char* name : {"bare_frames.so", "mixed_frames.so"}) {
    Jvm& jvm = lab.launch({.prepare = drop_privileges, .default_heap = true});
    jvm.call("Neighbour.runPlugin", lab.asset(name), 0, 1);
    jvm.belay({"start", "-i", "4ms"});
    if (name == std::string_view("mixed_frames.so")) {
      wait_until("a whole stack", [&] {
        jvm.call("Neighbour.runPlugin", lab.asset(name), 100'000, 1);
        return jvm.dump().under("bare_inner").count("Java_Neighbour_runPlugin") > 0;
      });
      jvm.stop();
      jvm.belay({"start", "-i", "4ms"});
    }
    const Profile inner = profile_plugin(jvm, lab.asset(name)).under("bare_inner");
    inner.require_samples("bare_inner", 30);
    require_at_least("percent of the stacks that are whole",
                     inner.under("plugin_spin").count("Java_Neighbour_runPlugin") * 100 / inner.total(), 100);
  }
}

// As distributions ship it. Later JDKs need no symbols for alloc, so this takes JDK 8 whatever the trial's.
void stripped_jdk8(Lab& lab) {
  const char* named = std::getenv("BELAY_JDK_8");
  if (lab.jdk().version != 8 && named == nullptr) skip("BELAY_JDK_8 is not set");
  const std::string home = lab.jdk().version == 8 ? lab.jdk().home : named;
  for (const char* part : {"/bin", "/jre", "/lib"}) copy_path(home + part, lab.path("jdk") + part);
  const std::string libjvm = lab.path("jdk/jre/lib/amd64/server/libjvm.so");
  const std::string debug = lab.path("libjvm.debuginfo");
  lab.output_of({find_program("objcopy"), "--only-keep-debug", libjvm, debug});
  lab.output_of({"objcopy", "--strip-all", "--remove-section=.gnu_debuglink", libjvm});
  lab.output_of({"objcopy", "--add-gnu-debuglink=" + debug, libjvm});
  Jvm& jvm = lab.launch({.java = lab.path("jdk/bin/java"), .prepare = drop_privileges, .default_heap = true});
  require_mention("the refusal", jvm.try_belay({"start", "--alloc", "64k"}).err, "debug symbols");

  copy_path(debug, lab.path("jdk/jre/lib/amd64/server/libjvm.debuginfo"));
  jvm.belay({"start", "--alloc", "64k"});
  jvm.call("Allocate.split", 200);
  jvm.stop().require_samples("Allocate.split", 10);
}

// Gives a copy of the plugin a build id that nothing has fetched, and returns that in hexadecimal.
std::string copy_with_new_id(const Lab& lab, const std::string& to) {
  constexpr std::string_view kNote("\x14\0\0\0\x03\0\0\0GNU\0", 12);
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string bytes = read_file(lab.asset("plugin.so"));
  const size_t note = bytes.find(kNote);
  require(note != std::string::npos, "plugin.so has no build id");
  std::random_device random;
  std::string id;
  for (size_t i = 0; i < 20; ++i) {
    const unsigned byte = random() % 256;
    bytes[note + kNote.size() + i] = static_cast<char>(byte);
    id += {kDigits[byte / 16], kDigits[byte % 16]};
  }
  write_file(to, bytes);
  return id;
}

void debuginfod(Lab& lab) {
  lab.only_for_belay();
  find_system_library("libdebuginfod.so.1");
  const std::string library = lab.path("stripped.so");
  const std::string id = copy_with_new_id(lab, library);
  lab.output_of({find_program("objcopy"), "--only-keep-debug", library, lab.path("served")});
  lab.output_of({"objcopy", "--strip-all", library});
  Jvm& server = lab.launch();
  const std::string url =
      "http://127.0.0.1:" +
      server.call("FileServer.serve", text("/buildid/", id, "/debuginfo"), lab.path("served"));
  const auto asking = [&](std::string_view cache) {
    return Words{"DEBUGINFOD_URLS=" + url, "DEBUGINFOD_CACHE_PATH=" + lab.path(cache), "no_proxy=*"};
  };
  const auto run_asking = [&](const Words& words) {
    const Outcome outcome =
        lab.run_command({.words = Words{lab.command()} + words, .environment = asking(words.front())});
    require(outcome.status == 0, outcome.err);
    return outcome.out;
  };

  Jvm& jvm = lab.launch({.environment = asking("jvm"), .prepare = drop_privileges, .default_heap = true});
  jvm.call("Neighbour.runPlugin", library, 0, 1);
  jvm.belay({"start", "-i", "4ms"});
  require(profile_plugin(jvm, library).count("unexported") == 0, "the stripped library has its names");
  require(server.call("FileServer.requests").empty(), "the JVM asked the server");

  const std::string box = make_directory(lab.path("box"));
  run_asking({"start", "-i", "4ms", jvm.pid()});
  const double named = profile_plugin(jvm, library).percent("unexported_variant_a");
  const std::string fetched = text("/tmp/.belay-symbols-", geteuid());
  remove_path(text(fetched, "/", id, ".debug"));
  require_at_least("percent of the samples that the server's file names", named, 90);

  jvm.belay({"start", "-i", "4ms", "--blackbox", box});
  jvm.call("Neighbour.runPlugin", library, 300'000, 1);
  jvm.kill();
  require(!contains(lab.belay({"recover", "-o", "collapsed", box}), "unexported"), "recover needs no server");
  Profile(run_asking({"recover", "-o", "collapsed", box})).require_samples("unexported_variant_a", 30);
}

const Scenario kNativeNames{
    "native-names",
    "Stripped libraries get their names and frames from where gdb would find them.",
    {{"debug-frame", debug_frame}, {"stripped-jdk8", stripped_jdk8}, {"debuginfod", debuginfod}}};

}  // namespace
}  // namespace belay::stress
