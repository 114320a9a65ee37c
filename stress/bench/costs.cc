// What one frame, one event and one sleeping thread cost.

#include "stress/bench/bench.h"

namespace belay::stress {
namespace {

constexpr int kDepth = 500;
constexpr double kDrainSeconds = 0.15;  // For work that a profiler leaves to a thread of its own.

// Nanoseconds for one sample: on the sampled thread, and with the other threads' share.
Figures sample_cost(Jvm& jvm, std::string_view where, std::string_view options = "") {
  jvm.call("Natives.execute", text("start,event=cpu-clock,interval=500us", options));
  jvm.call("Costs.gaps", where, 200);
  sleep_for(kDrainSeconds);
  const double before = number(jvm.call("Natives.samples"));
  Words watched;
  const double process = cpu_seconds_of(jvm, [&] {
    watched = split(jvm.call("Costs.gaps", where, 1000), ' ');
    sleep_for(kDrainSeconds);
  });
  const double samples = number(jvm.call("Natives.samples")) - before;
  jvm.call("Natives.stop");
  require_at_least("samples", samples, 1000);
  const double gap = number(watched.at(0));
  return {gap, gap + (((process * 1e9) - number(watched.at(1))) / samples)};
}

void compare_frames(Bench& bench, std::string_view kind, std::string_view command) {
  const auto jvms =
      bench.launch_each({"-XX:CompileCommand=quiet", text("-XX:CompileCommand=", command, ",Shape*.run")},
                        [](Jvm& jvm) { jvm.call("Costs.chain", kDepth); });
  bench.compare({text("ns per ", kind, " frame, on the sampled thread"), "the same, with all threads",
                 "us per shallow sample, on the sampled thread", "the same, with all threads"},
                [&](const Contender& profiler) {
                  const Figures shallow = sample_cost(*jvms.at(profiler.name), "shallow");
                  const Figures deep = sample_cost(*jvms.at(profiler.name), "deep");
                  return Figures{(deep[0] - shallow[0]) / kDepth, (deep[1] - shallow[1]) / kDepth,
                                 shallow[0] / 1e3, shallow[1] / 1e3};
                });
}

// Nanoseconds of all threads for one event, above the same work with the profiler stopped.
double event_cost(Jvm& jvm, std::string_view options, std::string_view work, int size) {
  const auto run = [&] {
    jvm.call(work, size);
    sleep_for(kDrainSeconds);
  };
  const double without = cpu_seconds_of(jvm, run);
  jvm.call("Natives.execute", text("start,", options));
  const double with = cpu_seconds_of(jvm, run);
  jvm.call("Natives.stop");
  const double samples = number(jvm.call("Natives.samples"));
  require_at_least("samples", samples, 10'000);
  return (with - without) * 1e9 / samples;
}

}  // namespace

void frames(Bench& bench) {
  compare_frames(bench, "compiled", "dontinline");
  compare_frames(bench, "interpreted", "exclude");
}

void features(Bench& bench) {
  const auto jvms = bench.launch_each({}, [](Jvm& jvm) { jvm.call("Costs.chain", 1); });
  bench.compare({"us per shallow sample with vtable, comptask and pcaddr, on the sampled thread",
                 "the same without them"},
                [&](const Contender& profiler) {
                  Jvm& jvm = *jvms.at(profiler.name);
                  return Figures{sample_cost(jvm, "shallow", ",features=vtable+comptask+pcaddr")[0] / 1e3,
                                 sample_cost(jvm, "shallow")[0] / 1e3};
                });
}

void processes(Bench& bench) {
  constexpr int kOthers = 200;
  constexpr double kSeconds = 2;
  for (int i = 0; i < kOthers; ++i) bench.lab().spawn({.words = {find_program("sleep"), "3600"}});
  const auto jvms = bench.launch_each({}, [](Jvm& /*jvm*/) {});
  bench.compare({"ms of all threads that proc=1s adds to a second, with 200 more processes",
                 "ms of the session without it"},
                [&](const Contender& profiler) {
                  Jvm& jvm = *jvms.at(profiler.name);
                  const auto cost = [&](std::string_view options) {
                    jvm.call("Natives.execute", text("start,event=ctimer,interval=1s,file=",
                                                     bench.lab().path(profiler.name + ".jfr"), options));
                    sleep_for(0.5);
                    const double used = cpu_seconds_of(jvm, [] { sleep_for(kSeconds); });
                    jvm.call("Natives.stop");
                    return used * 1e3 / kSeconds;
                  };
                  const double without = cost("");
                  return Figures{cost(",proc=1s") - without, without};
                });
}

void events(Bench& bench) {
  const auto jvms = bench.launch_each({}, [](Jvm& jvm) {
    event_cost(jvm, "alloc=4k", "Costs.allocate", 400'000);
    event_cost(jvm, "lock=0", "Costs.park", 100'000);
  });
  bench.compare({"ns per alloc sample, with all threads", "ns per lock event, with all threads"},
                [&](const Contender& profiler) {
                  Jvm& jvm = *jvms.at(profiler.name);
                  return Figures{event_cost(jvm, "alloc=4k", "Costs.allocate", 400'000),
                                 event_cost(jvm, "lock=0", "Costs.park", 100'000)};
                });
}

// The pauses are a few milliseconds apart, and there are next to no samples.
void pauses(Bench& bench) {
  constexpr int kPauses = 2000;
  const auto jvms = bench.launch_each({"-XX:+UseSerialGC", "-Xmn16m"},
                                      [&](Jvm& jvm) { jvm.call("Collector.churn", kPauses); });
  bench.compare(
      {"us of all threads for a GC pause and its garbage, in a JFR session", "the same, with no session"},
      [&](const Contender& profiler) {
        Jvm& jvm = *jvms.at(profiler.name);
        const auto cost = [&] {
          return cpu_seconds_of(jvm, [&] { jvm.call("Collector.churn", kPauses); }) * 1e6 / kPauses;
        };
        const double without = cost();
        jvm.call("Natives.execute",
                 "start,event=ctimer,interval=1s,file=" + bench.lab().path(profiler.name + ".jfr"));
        const double with = cost();
        jvm.call("Natives.stop");
        return Figures{with, without};
      });
}

void counters(Bench& bench) {
  skip_without_perf_events();
  const auto jvms = bench.launch_each({}, [](Jvm& jvm) { jvm.call("Counted.prepare"); });
  // Those with an interval stay below Belay's throttle, so both profilers take the same samples.
  const auto cost = [](Jvm& jvm, std::string_view options, std::string_view work) {
    constexpr int kEvents = 100'000;
    const auto run = [&] {
      jvm.call(work, kEvents);
      sleep_for(kDrainSeconds);
    };
    jvm.call("Natives.execute", text("start,", options));
    sleep_for(kDrainSeconds);
    const double with = cpu_seconds_of(jvm, run);
    jvm.call("Natives.stop");
    return with * 1e9 / kEvents;
  };
  bench.compare({"ns per page fault with its sampling, at interval 1", "the same at interval 100",
                 "ns per call of malloc as an event, at interval 100"},
                [&](const Contender& profiler) {
                  Jvm& jvm = *jvms.at(profiler.name);
                  return Figures{cost(jvm, "event=page-faults", "Counted.faults"),
                                 cost(jvm, "event=page-faults,interval=100", "Counted.faults"),
                                 cost(jvm, "event=malloc,interval=100", "Counted.mallocs")};
                });
}

void sleepers(Bench& bench) {
  constexpr int kThreads = 2000;
  constexpr double kSeconds = 3;
  const auto jvms = bench.launch_each({}, [&](Jvm& jvm) { jvm.call("Idle.start", kThreads); });
  bench.compare({"percent of a core for wall clock at 10 ms, with 2,000 sleeping threads",
                 "percent of the samples due"},
                [&](const Contender& profiler) {
                  Jvm& jvm = *jvms.at(profiler.name);
                  jvm.call("Natives.execute", "start,event=wall,interval=10ms");
                  const double began = now();
                  const double used = cpu_seconds_of(jvm, [] { sleep_for(kSeconds); });
                  const double seconds = now() - began;
                  const Profile profile(jvm.call("Natives.execute", "stop,collapsed"));
                  return Figures{100 * used / seconds, profile.count("Idle.") / (kThreads * seconds)};
                });
}

void spans(Bench& bench) {
  Jvm& jvm = bench.lab().launch();
  const auto cost = [&](std::string_view thread) { return number(jvm.call("SpanCosts.pair", thread)); };
  cost("platform");
  bench.repeat({"ns for a span's start and end, with no session"}, [&] { return Figures{cost("platform")}; });
  jvm.belay({"start", "-e", "cpu"});
  cost("platform");
  bench.repeat({"the same in a session, under the threshold"}, [&] { return Figures{cost("platform")}; });
  if (bench.lab().jdk().version >= 21) {
    bench.repeat({"the same on a virtual thread", "the same on a new virtual thread"},
                 [&] { return Figures{cost("virtual"), number(jvm.call("SpanCosts.firstPair"))}; });
  }
  jvm.belay({"stop"});
  jvm.belay({"start", "-e", "cpu", "--span", "0"});
  bench.repeat({"the same on a platform thread, recorded"}, [&] { return Figures{cost("platform")}; });
}

}  // namespace belay::stress
