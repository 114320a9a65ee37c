#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

constexpr int kWaits = 10;

void require_wait(Lab& lab, const Profile& waits, std::string_view lock_class, double nanos) {
  lab.note(text(waits.count(lock_class) / 1e6, " of ", nanos / 1e6, " ms"));
  require_near(text("nanoseconds waited for ", lock_class), waits.count(lock_class), nanos, nanos / 10);
}

void lock_time(Lab& lab) {
  Jvm& jvm = lab.launch();
  jvm.call("Locks.parks", 1, 1);  // Links park before the profiler arrives.
  jvm.belay({"start", "-e", "lock"});
  const double blocked = number(jvm.call("Locks.monitors", kWaits, 40));
  const double parked = number(jvm.call("Locks.parks", kWaits, 40));
  const Profile nanos = jvm.stop({"--total"});
  require_wait(lab, nanos.under("Locks.enter"), "Locks$Door", blocked);
  require_wait(lab, nanos.under("Locks.acquire"), "ReentrantLock$NonfairSync", parked);
  require_near("monitor waits", jvm.dump({"--samples"}).count("Locks$Door"), kWaits, 0);
}

// Only the part inside the session counts, and the lab's clock bounds that from both sides.
void begun_before(Lab& lab) {
  Jvm& jvm = lab.launch({.prepare = drop_privileges, .default_heap = true});
  jvm.call("Locks.beginEarlyWait");
  sleep_for(0.3);
  const double before_start = now();
  jvm.belay({"start", "-e", "lock"});
  const double after_start = now();
  sleep_for(0.5);
  const double least = now() - after_start;
  jvm.call("Locks.endEarlyWait");
  const double most = now() - before_start;
  const double seconds = jvm.stop({"--total"}).under("Locks.enter").count("Locks$Door") / 1e9;
  require_near("seconds waited", seconds, (least + most) / 2, (most - least) / 2);
}

// Such threads walk their stacks before they wait, into memory that they share.
void frequent(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch({.prepare = drop_privileges, .default_heap = true});
  jvm.belay({"start", "-e", "lock", "--threads"});
  jvm.call("Locks.jostle", 1000);
  const Profile waits = jvm.stop({"--threads", "--samples"}).under("Locks.pass");
  waits.require_samples("Locks.pass", 100);
  require_near("waits with their class", waits.count("Locks$Door"), waits.total(), 0);
  require_near("waits with their own thread's stack",
               waits.under("[left").count("fromLeft") + waits.under("[right").count("fromRight"),
               waits.total(), 0);
}

const Scenario kLockTime{"lock-time",
                         "Time spent waiting for monitors and parked on locks reads within 10%.",
                         {{"waits", lock_time, Jdks::kEvery},
                          {"begun-before", begun_before, Jdks::kEvery},
                          {"frequent", frequent}}};

}  // namespace
}  // namespace belay::stress
