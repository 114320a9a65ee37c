#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

constexpr int kBatches = 150;  // Of eight threads each.

void one_session(Lab& lab, const std::string& engine) {
  Jvm& jvm = lab.launch({.flags = fixed_heap() + Words{"-XX:TieredStopAtLevel=1"}});
  const auto churn = [&] {
    for (int i = 0; i < lab.size(2, 40); ++i) jvm.call("ThreadChurn.run", kBatches);
  };
  churn();  // With no profiler, JDK 8 grows by 3 MB the first time.
  jvm.warm_up_symbols();
  jvm.require_cpu_profile({"-e", engine});
  const auto session = [&] {
    jvm.belay({"start", "-e", engine, "-i", "1ms"});
    const Usage running = jvm.usage();
    churn();
    // Samples and the threads' names take memory, but a dead thread must give up its descriptor or timer,
    // which it does at the worker's next look. A join returns before the kernel's thread has ended.
    wait_until("the joined threads to end, and their clocks to be released", [&] {
      const Usage now = jvm.usage();
      return now.descriptors <= running.descriptors + 16 && now.timers <= running.timers + 16 &&
             now.threads <= running.threads + 10;
    });
    require_flat(running, jvm.usage(),
                 {.memory_kb = 64 << 10, .descriptors = 16, .mappings = 100, .timers = 16, .threads = 10});
    jvm.belay({"stop"});
    jvm.audit();
    jvm.require_cpu_profile({"-e", engine});
    return jvm.usage();
  };
  // The C library keeps some of the heap that a large session has freed, and the next one uses it again.
  const Usage idle = jvm.usage();
  const Usage once = session();
  require_flat(idle, once, {.memory_kb = static_cast<double>(lab.size(4, 8) << 10), .mappings = 60});
  lab.note(require_flat(once, session(), {.mappings = 60}));
}

void across_restarts(Lab& lab) {
  const std::string options = text("event=", finest_cpu_event(), ",interval=100us,wall=1ms,alloc=1k,lock=0,",
                                   lab.holders_option(), "file=", lab.path("period.jfr"));
  Jvm& jvm = lab.launch();
  jvm.call("Natives.load", lab.library());
  for (int i = 0; i < lab.size(1, 20); ++i) {
    jvm.call("ThreadChurn.runAcrossRestarts", kBatches, options);
    jvm.audit();
  }
  jvm.call("Natives.start", "cpu", 1'000'000);
  jvm.call("Cpu.burn", 200);
  jvm.call("Natives.stop");
  require_at_least("samples after the churn", number(jvm.call("Natives.samples")), 30);
}

const Scenario kThreadChurn{
    "thread-churn",
    "Thousands of threads live and die under sampling and restarts, and leave nothing behind.",
    {{"cpu", [](Lab& lab) { one_session(lab, "cpu"); }},
     {"perf",
      [](Lab& lab) {
        skip_without_perf_events();
        one_session(lab, "cpu-clock");
      }},
     {"restarts", across_restarts}}};

}  // namespace
}  // namespace belay::stress
