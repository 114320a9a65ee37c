// What the hooks on malloc and on pthread's locks cost.

#include "stress/bench/bench.h"

namespace belay::stress {

// Hooks outlast a session, so the baseline is a JVM that has never had one.
void native(Bench& bench) {
  constexpr int kCalls = 20'000'000;
  constexpr int kSamples = 10'000;
  constexpr int kTables = 1000;
  constexpr int kFewTables = 3;
  constexpr int kWaits = 2000;
  Jvm& bare = bench.lab().launch();
  const auto jvms = bench.launch_each({}, [](Jvm& /*jvm*/) {});
  const std::string file = ",file=" + bench.lab().path("native.jfr");
  const auto with_and_without = [&](Jvm& jvm, std::string_view options, const auto&... call) {
    jvm.call(call...);
    jvm.call("Natives.execute", text("start,", options, file));
    sleep_for(0.2);
    const double with = cpu_seconds_of(jvm, [&] {
      jvm.call(call...);
      sleep_for(0.15);  // For work that a profiler leaves to a thread of its own.
    });
    jvm.call("Natives.stop");
    return std::pair(with, cpu_seconds_of(bare, [&] { bare.call(call...); }));
  };
  bench.compare(
      {"CPU time under nativemem=512k of a program that does little but allocate, in percent",
       "ns for a malloc of 64 bytes and its free, under nativemem=512k", "the same, with no profiler",
       "ns for a free mutex and its unlock, under nativelock", "the same, with no profiler",
       "us for a malloc and its free, under nativemem=0",
       "us more for each allocation of that program, under nativemem=0",
       "us of both threads for a contended mutex, under nativelock=10us", "the same, with no profiler"},
      [&](const Contender& profiler) {
        Jvm& jvm = *jvms.at(profiler.name);
        const auto tables = with_and_without(jvm, "nativemem=512k", "NativeMemory.buildTables", kTables);
        const auto pairs = with_and_without(jvm, "nativemem=512k", "NativeMemory.dropSmall", kCalls, 64);
        const auto locks = with_and_without(jvm, "nativelock=10us", "NativeLocks.lockAlone", kCalls);
        const auto all = with_and_without(jvm, "nativemem=0", "NativeMemory.dropSmall", kSamples, 64);
        const auto varied = with_and_without(jvm, "nativemem=0", "NativeMemory.buildTables", kFewTables);
        const auto waits = with_and_without(jvm, "nativelock=10us", "NativeLocks.awaitOften", kWaits);
        require_at_least("waits that were recorded", number(jvm.call("Natives.samples")), kWaits / 10.0);
        constexpr double kEach = 1e9 / kCalls;
        return Figures{100 * tables.first / tables.second,
                       pairs.first * kEach,
                       pairs.second * kEach,
                       locks.first * kEach,
                       locks.second * kEach,
                       all.first * 1e6 / kSamples,
                       (varied.first - varied.second) * 1e6 / (kFewTables * 3000),
                       waits.first * 1e6 / kWaits,
                       waits.second * 1e6 / kWaits};
      });
}

}  // namespace belay::stress
