// What windows and `filter` cost.

#include "stress/bench/bench.h"

namespace belay::stress {

void narrowed(Bench& bench) {
  constexpr int kWindows = 4000;
  constexpr int kBursts = 5;
  constexpr int kSleepers = 1000;
  constexpr double kRecordingSeconds = 0.15;  // For work that a profiler leaves to a thread of its own.
  constexpr double kSeconds = 2;
  const auto jvms = bench.launch_each({}, [&](Jvm& jvm) {
    jvm.call("Windows.load", bench.lab().asset("window_edges.so"));
    jvm.call("Windows.flicker", 100'000);
    jvm.call("Idle.start", kSleepers);
  });
  const auto session = [&](Jvm& jvm, const std::string& options, const auto& work) {
    jvm.call("Natives.execute", text("start,file=", bench.lab().path("narrowed.jfr"), ",", options));
    sleep_for(kRecordingSeconds);
    const double used = cpu_seconds_of(jvm, work);
    jvm.call("Natives.stop");
    return used;
  };
  bench.compare(
      {"ns per window, with all threads", "percent of a core for wall clock at 10 ms, of 1 in 1,000 threads"},
      [&](const Contender& profiler) {
        Jvm& jvm = *jvms.at(profiler.name);
        const auto windows = [&](int count) {
          return session(jvm, "event=itimer,begin=batch_opens,end=batch_closes", [&] {
            for (int burst = 0; burst < kBursts; ++burst) {
              jvm.call("Windows.flicker", count);
              sleep_for(kRecordingSeconds);
            }
          });
        };
        const double filtered = session(jvm, "event=wall,interval=10ms,filter", [&] {
          jvm.call("Chosen.addSelf");
          sleep_for(kSeconds);
        });
        return Figures{(windows(kWindows) - windows(0)) * 1e9 / (kWindows * kBursts),
                       100 * filtered / kSeconds};
      });
}

}  // namespace belay::stress
