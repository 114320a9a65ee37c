#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

constexpr int kBatch = 10;  // Restarts between two looks at the recording and the accounts.

void restart_race(Lab& lab) {
  const int restarts =
      lab.jdk().version == 17 && !lab.sanitized() ? lab.size(200, 10'000) : lab.size(50, 1000);
  const std::string file = lab.path("period.jfr");
  std::string options = text("event=cpu,alloc=1k,lock=0,", lab.holders_option(),
                             "nativemem=16k,nativelock=0,", lab.window_options(), "jfr,file=", file);
  // Opening a perf event on each thread takes time, so the brief run has it in few batches.
  const std::string with_counter = (lab.is_belay() ? counter_options() : "") + options;
  const Words flags = fixed_heap() + compile_only({"RestartRace*", "java/util/concurrent/*",
                                                   "java/lang/reflect/Array", "*Unsafe"});
  // Freed memory is overwritten, so that using it goes wrong at once.
  Jvm& jvm = lab.launch({.flags = flags, .environment = {"MALLOC_PERTURB_=165"}});
  jvm.warm_up_symbols();
  jvm.call("RestartRace.begin");
  jvm.call("Natives.cycle", 2 * kBatch, 20, options);
  jvm.call("Natives.cycle", kBatch, 20, with_counter);
  jvm.audit();
  const Usage before = jvm.usage();

  const std::string periods = lab.path("periods.jfr");
  for (int done = 0; done < restarts; done += kBatch) {
    jvm.call("Natives.cycle", kBatch, 20, done % lab.size(10 * kBatch, kBatch) == 0 ? with_counter : options);
    jvm.audit();
    if (done % (restarts / 10) == 0) append_to_file(periods, read_file(file));
  }
  lab.note(text(restarts, " restarts: ", require_flat(before, jvm.usage())));

  // Each retransformation grows an older JVM, whatever the agent. trace/cycles and its sibling judge that.
  for (int done = 0; lab.is_belay() && done < lab.size(kBatch, 500); done += kBatch) {
    jvm.call("Natives.cycle", kBatch, 20,
             with_counter + ",trace=java.util.concurrent.locks.LockSupport.park*");
    jvm.audit();
  }

  const std::string summary = lab.jfr_summary(periods);
  require_at_least("cpu samples", jfr_events(summary, {"jdk.ExecutionSample"}), 1);
  require_at_least("alloc samples",
                   jfr_events(summary, {"jdk.ObjectAllocationInNewTLAB", "jdk.ObjectAllocationOutsideTLAB"}),
                   10);
  require_at_least("lock samples", jfr_events(summary, {"jdk.ThreadPark"}), 10);
}

// The walks are long and many, so a generation that is freed too early is freed under a reader.
void deep_stacks(Lab& lab) {
  Jvm& jvm = lab.launch({.flags = {"-Xint"}, .environment = {"MALLOC_PERTURB_=165"}});
  jvm.expect_losses();  // They come faster than any worker can take them.
  jvm.call("Natives.load", lab.library());
  jvm.call("RestartRace.beginDeep");
  double recorded = 0;
  for (int done = 0; done < lab.size(100, 2000); done += kBatch) {
    jvm.call("Natives.cycle", kBatch, 3, "lock=0");
    recorded += jvm.audit().recorded;
  }
  if (lab.is_belay()) require_at_least("samples", recorded, 100);
}

const Scenario kRestartRace{
    "restart-race",
    "Restarts every 20 ms with cpu, alloc and lock, while 300 threads stay parked across them.",
    {{"natives", restart_race, Jdks::kEvery}, {"deep-stacks", deep_stacks}}};

}  // namespace
}  // namespace belay::stress
