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
  jvm.belay({"start", "-e", finest_cpu_event(), "-i", "250us"});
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

const Scenario kLibraryChurn{
    "library-churn",
    "Native libraries come and go under sampling, and thousands of them keep their symbols.",
    {{"load-and-unload", load_and_unload}, {"thousands", thousands}}};

}  // namespace
}  // namespace belay::stress
