#include <algorithm>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

constexpr int kDepth = 30;

// Frames that are still frozen in the heap may be missing, but then the stack must say so.
void whole_stacks(Lab& lab) {
  Jvm& jvm = lab.launch();
  jvm.belay({"start", "-e", "cpu", "-i", "1ms"});
  jvm.call("Virtual.run", 20, kDepth, 75);
  const Profile working = jvm.stop().under("Virtual.work");
  working.require_samples("Virtual.work", 100);
  for (const Stack& stack : working.stacks()) {
    const bool whole =
        stack.has("Virtual.root") && std::ranges::count(stack.frames, "Virtual.descend") == kDepth;
    const bool marked =
        std::ranges::any_of(stack.frames, [](const auto& name) { return name.starts_with('['); });
    require(whole || marked, "a stack is cut and does not say so: ", join(stack.frames, ";"));
  }
  lab.note(text(working.percent("Virtual.root"), "% of ", working.total(), " stacks are whole"));
}

void names(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm =
      lab.launch({.flags = {lab.jdk().version >= 25 ? "-XX:+UseCompactObjectHeaders" : "-XX:+UseG1GC"}});
  for (const std::string name : {"caf\u00e9", "\u65e5\U0001F600"}) {
    jvm.belay({"start", "-e", "cpu", "-i", "1ms", "--threads"});
    jvm.call("Virtual.runNamed", name);
    const Profile working = jvm.stop().under("Virtual.work");
    working.require_samples("Virtual.work", 30);
    require_at_least("percent named " + name, working.percent("[virtual " + name + " #"), 95);
    require_near("percent with their carrier", working.percent("[ForkJoinPool-1-worker-"), 100, 0);
  }
}

// Before JDK 24 a blocked virtual thread keeps its carrier, so it takes one carrier for each waiter.
void monitors(Lab& lab) {
  constexpr int kWaiters = 8;
  const int carriers = lab.jdk().version >= 24 ? 2 : kWaiters;
  Jvm& jvm = lab.launch({.flags = {text("-Djdk.virtualThreadScheduler.parallelism=", carriers)}});
  jvm.belay({"start", "-e", "lock"});
  const double nanos = number(jvm.call("Locks.virtualMonitors", kWaiters, 60));
  const double reported = jvm.stop({"--total"}).count("Locks$Door");
  lab.note(text(reported / 1e6, " of ", nanos / 1e6, " ms"));
  require_near("nanoseconds waited", reported, nanos, nanos / 10);
}

void notified(Lab& lab) {
  Jvm& jvm = lab.launch({.prepare = drop_privileges, .default_heap = true});
  jvm.belay({"start", "-e", "lock"});
  jvm.call("Virtual.waitAndWake", 200);
  require_at_most("milliseconds waited", jvm.stop({"--total"}).count("Object.wait") / 1e6, 100);
}

const Scenario kVirtualThreads{
    "virtual-threads",
    "Stacks of virtual threads are whole or marked, and lock times follow a thread from carrier to carrier.",
    {{"stacks", whole_stacks, Jdks::kEvery, 21},
     {"names", names, Jdks::kEvery, 21},
     {"notified", notified, Jdks::kEvery, 21},
     {"monitors", monitors, Jdks::kEvery, 21}}};

}  // namespace
}  // namespace belay::stress
