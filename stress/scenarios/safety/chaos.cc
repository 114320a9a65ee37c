#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

template <typename Item>
const Item& pick(Lab& lab, const std::vector<Item>& items) {
  return items[lab.random(items.size())];
}

Jvm& launch_at_random(Lab& lab) {
  Words collectors = {"-XX:+UseSerialGC", "-XX:+UseParallelGC", "-XX:+UseG1GC"};
  if (lab.jdk().version >= 17 && !lab.sanitized()) collectors.emplace_back("-XX:+UseZGC");
  const Words others = {"-Xint",
                        "-XX:TieredStopAtLevel=1",
                        "-XX:-TieredCompilation",
                        "-XX:-UseCompressedOops",
                        "-XX:+PreserveFramePointer",
                        "-Xshare:off",
                        "-Xss512k"};
  const Words flags = {pick(lab, collectors), pick(lab, others), pick(lab, others)};
  Jvm& jvm = lab.launch({.flags = flags, .environment = {"MALLOC_PERTURB_=165"}});

  Words workloads = {"Allocate", "Locks", "ThreadChurn", "ClassChurn", "Traps"};
  if (lab.jdk().version >= 21) workloads.emplace_back("Virtual");
  std::erase_if(workloads, [&](const std::string&) { return lab.random(3) == 0; });
  for (const std::string& workload : workloads) jvm.call(workload + ".background");
  lab.note(join(flags + workloads, " "));
  return jvm;
}

// The seed fixes the sequence of steps; the duration only says where it is cut off.
void chaos(Lab& lab) {
  const Words builds = {lab.library(), lab.library_variant("lab")};
  const Words formats = {"collapsed", "flamegraph", "jfr", "pprof", "otlp", "flat=10"};
  Jvm& jvm = launch_at_random(lab);
  jvm.start_all_events({"-e", finest_cpu_event()});
  int steps = 0;
  for (const double end = now() + lab.duration(3, 60); now() < end || steps < 20; ++steps) {
    switch (lab.random(5)) {
      case 0:
        jvm.use_command(lab.install(text("copy-", lab.random(3)), pick(lab, builds)).command);
        require(jvm.profiling(), "another copy does not see the session");
        break;
      case 1:
        jvm.belay({"dump", "-o", pick(lab, formats), "-f", lab.path("dump")});
        break;
      case 2:
        jvm.stop();
        jvm.start_all_events(lab.random(2) == 0 ? Words{} : Words{"-f", lab.path("recording.jfr")});
        break;
      default:
        jvm.call("Cpu.burn", lab.random(30));
    }
  }
  jvm.call("Cpu.burn", 200);
  jvm.stop().require_samples("Cpu.burn", 30);
  lab.note(text(steps, " steps"));
}

const Scenario kChaos{"chaos",
                      "JVM flags, workloads and commands drawn from the seed, with every event on.",
                      {{"random", chaos, Jdks::kEvery}}};

}  // namespace
}  // namespace belay::stress
