#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

void bad_option(Lab& lab) {
  const std::string missing = lab.path("missing/out.jfr");
  for (const auto& [options, cause] : {std::pair<std::string, std::string>("interval=soon", "interval"),
                                       {"event=nonsense", "nonsense"},
                                       {"file=" + missing, missing}}) {
    Jvm& jvm = lab.launch({.flags = {lab.agentpath("start," + options)}});
    wait_until("the cause in the JVM's output", [&] { return contains(jvm.output(), cause); });
    require(!jvm.profiling(), "profiling started in spite of ", options);
    jvm.require_cpu_profile();
  }
}

// This start fails only after every thread has been given its clock.
void failed_starts(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch({.flags = fixed_heap() + compile_only({"Cpu"})});
  jvm.require_cpu_profile();
  const Usage before = jvm.usage();
  const std::string missing = lab.path("missing");
  for (int i = 0; i < lab.size(10, 200); ++i) {
    require_mention("the refusal", jvm.try_belay({"start", "--blackbox", missing}).err, missing);
  }
  require_flat(before, jvm.usage());
  jvm.dump().require_samples("Cpu.burn", 20);
}

const Scenario kBadOption{
    "bad-option",
    "A bad -agentpath option is logged and the JVM starts. A failed start leaks and loses nothing.",
    {{"agentpath", bad_option}, {"failed-starts", failed_starts}}};

}  // namespace
}  // namespace belay::stress
