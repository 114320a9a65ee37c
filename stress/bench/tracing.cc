// What a traced call costs.

#include "stress/bench/bench.h"

namespace belay::stress {
namespace {

// Nanoseconds of all threads, above the same calls with the profiler stopped.
double call_cost(Jvm& jvm, std::string_view options, int batches, int calls, double rest) {
  const auto run = [&] {
    for (int i = 0; i < batches; ++i) {
      jvm.call("Traced.tiny", calls);
      sleep_for(rest);
    }
  };
  run();
  const double without = cpu_seconds_of(jvm, run);
  jvm.call("Natives.execute", text("start,", options));
  jvm.call("Traced.tiny", 200'000);  // For the JIT.
  sleep_for(0.3);
  const double with = cpu_seconds_of(jvm, run);
  jvm.call("Natives.stop");
  return (with - without) * 1e9 / batches / calls;
}

}  // namespace

void tracing(Bench& bench) {
  const auto jvms = bench.launch_each({}, [](Jvm& jvm) { jvm.call("Traced.load"); });
  bench.compare({"ns per traced call, each recorded, with all threads", "the same in a tight loop",
                 "the same under a threshold"},
                [&](const Contender& profiler) {
                  Jvm& jvm = *jvms.at(profiler.name);
                  return Figures{call_cost(jvm, "trace=Traced$Target.tiny", 10, 1500, 0.12),
                                 call_cost(jvm, "trace=Traced$Target.tiny", 1, 2'000'000, 0.1),
                                 call_cost(jvm, "trace=Traced$Target.tiny:1ms", 1, 20'000'000, 0.1)};
                });
}

}  // namespace belay::stress
