#include <array>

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

void reused_addresses(Lab& lab) {
  constexpr std::array kTwins = {"first", "second", "third", "fourth"};
  const int times = lab.size(100, 1000);
  Jvm& jvm = lab.launch({.flags = {"-javaagent:" + lab.asset("workloads.jar")}, .prepare = drop_privileges});
  jvm.belay({"start", "--alloc", "64k"});
  jvm.call("Redefine.twins", times);
  const Profile profile = jvm.stop().under("Redefine.allocate");
  profile.require_samples("Redefine$Twins.", 2 * times);
  for (const Stack& stack : profile.stacks()) {
    size_t place = 0;
    int bits = 0;
    for (const std::string& frame : stack.frames) {
      if (frame == "Bits.one") place |= 1U << bits;
      if (frame == "Bits.one" || frame == "Bits.zero") ++bits;
    }
    require(stack.has(text("Twins.", kTwins.at(place))),
            "a twin has another's name: ", join(stack.frames, ";"));
  }
}

const Scenario kRedefine{
    "redefine",
    "Methods that are redefined and retransformed while they run keep their names.",
    {{"running", redefine, Jdks::kEvery}, {"reused-addresses", reused_addresses, Jdks::kEvery}}};

}  // namespace
}  // namespace belay::stress
