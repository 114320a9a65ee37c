#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

// Binding park anew at each start would make the JVM compile a new wrapper for it each time.
void restarts(Lab& lab) {
  const int count = lab.size(500, 8640);  // A day of Pyroscope's.
  const std::string options =
      text("event=cpu,wall=10ms,alloc=64k,lock=0,", lab.holders_option(), "file=", lab.path("period.jfr"));
  const Words compiled = compile_only({"Locks*", "Allocate*", "Cpu", "java/util/concurrent/*", "*Unsafe"});
  Jvm& jvm = lab.launch(
      {.flags = fixed_heap() + compiled + Words{"-XX:TieredStopAtLevel=1", "-XX:-UseCodeCacheFlushing"}});
  jvm.warm_up_symbols();
  jvm.call("Locks.background");
  jvm.call("Allocate.background");
  jvm.call("Natives.cycle", 200, 2, options);
  const Usage before = jvm.usage();
  for (int done = 0; done < count; done += 20) jvm.call("Natives.cycle", 20, 2, options);
  lab.note(text(count, " restarts: ", require_flat(before, jvm.usage(), {.memory_kb = 2048, .threads = 3})));
}

// A recording on disk must not pile up in memory, although no two of its stacks are alike.
void one_session(Lab& lab) {
  const std::string file = lab.path("long.jfr");
  const Words compiled = compile_only({"Bits*"});
  Jvm& jvm =
      lab.launch({.flags = fixed_heap() + small_tlabs() + compiled + Words{"-XX:TieredStopAtLevel=1"}});
  jvm.call("Bits.allocateEverywhere", 1000);
  const Usage before = jvm.usage();
  jvm.belay({"start", "-e", "cpu", "--alloc", "1k", "--memlimit", "24m", "-f", file});
  for (const double end = now() + lab.duration(4, 60); now() < end; sleep_for(0.05)) {
    jvm.call("Bits.allocateEverywhere", 1000);
  }
  lab.note(
      require_flat(before, jvm.usage(),
                   {.memory_kb = 26 * 1024, .descriptors = 64, .mappings = 200, .timers = 64, .threads = 6}));
  jvm.belay({"stop"});
  jvm.expect_losses();  // To the memory limit.
  const Accounts accounts = jvm.audit();
  lab.note(text(accounts.recorded, " recorded, ", accounts.lost, " lost"));
  require_at_least(
      "alloc samples in the file",
      jfr_events(lab.jfr_summary(file), {"jdk.ObjectAllocationInNewTLAB", "jdk.ObjectAllocationOutsideTLAB"}),
      1000);
}

const Scenario kLongRun{
    "long-run",
    "Nothing grows over many sessions, and one long session stays within its memory limit.",
    {{"restarts", restarts}, {"one-session", one_session}}};

}  // namespace
}  // namespace belay::stress
