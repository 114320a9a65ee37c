#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

void redefine(Lab& lab) {
  Jvm& jvm = lab.launch({.flags = {"-javaagent:" + lab.asset("workloads.jar")}});
  jvm.belay({"start", "-e", "cpu", "-i", "1ms"});
  for (int i = 0; i < lab.size(1, 20); ++i) jvm.call("Redefine.run", 60);
  const Profile running = jvm.stop().under("Redefine.lambda").under("Cpu.churn");
  running.require_samples("Cpu.churn", 30);
  const double named = running.under("Bits.one").under("Shape000001.run").count("Cpu.burnMicros");
  require_near("samples whose redefined frames have their names", named, running.total(),
               running.total() / 50);
}

const Scenario kRedefine{"redefine",
                         "Methods that are redefined and retransformed while they run keep their names.",
                         {{"running", redefine, Jdks::kEvery}}};

}  // namespace
}  // namespace belay::stress
