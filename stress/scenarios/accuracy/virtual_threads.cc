#include <algorithm>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

constexpr int kDescents = 30;

// Most frames are frozen in the heap, where the collector keeps moving them. A stack that it disturbs must
// say so.
void require_whole_stacks(Lab& lab, const Words& collector) {
  Jvm& jvm = lab.launch({.flags = collector, .prepare = drop_privileges, .default_heap = true});
  jvm.call("Sleepers.litter");
  jvm.belay({"start", "-e", "cpu", "-i", "1ms"});
  jvm.call("Virtual.run", 20, kDescents, lab.size(100, 2000));
  const Profile working = jvm.stop().under("Virtual.work");
  working.require_samples("Virtual.work", 100);
  double whole = 0;
  for (const Stack& stack : working.stacks()) {
    const bool is_whole = stack.has(stack.has("Virtual.otherWork") ? "Virtual.otherRoot" : "Virtual.root") &&
                          std::ranges::count(stack.frames, "Virtual.descend") == kDescents;
    require(is_whole || stack.frames.front().starts_with('['),
            "a stack is wrong and does not say so: ", join(stack.frames, ";"));
    whole += is_whole ? stack.count : 0;
  }
  lab.note(text(100 * whole / working.total(), "% of ", working.total(), " stacks are whole"));
  if (lab.is_belay()) require_at_least("percent of whole stacks", 100 * whole / working.total(), 98);
}

void stacks_under_zgc(Lab& lab) {
  require_whole_stacks(lab, {"-XX:+UseZGC"});
  if (lab.jdk().version == 21 || lab.jdk().version == 22)
    require_whole_stacks(lab, {"-XX:+UseZGC", "-XX:+ZGenerational"});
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
    {{"stacks", [](Lab& lab) { require_whole_stacks(lab, {}); }, Jdks::kEvery, 21},
     {"stacks-zgc", stacks_under_zgc, Jdks::kEvery, 21},
     {"stacks-shenandoah", [](Lab& lab) { require_whole_stacks(lab, {"-XX:+UseShenandoahGC"}); }, Jdks::kOne,
      21},
     {"names", names, Jdks::kEvery, 21},
     {"notified", notified, Jdks::kEvery, 21},
     {"monitors", monitors, Jdks::kEvery, 21}}};

}  // namespace
}  // namespace belay::stress
