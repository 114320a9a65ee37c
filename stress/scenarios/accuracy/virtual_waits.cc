#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

// As production runs it, with a collector that is kept busy.
Jvm& launch_with(Lab& lab, const Words& collector) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch({.flags = collector, .prepare = drop_privileges, .default_heap = true});
  jvm.call("Sleepers.litter");
  return jvm;
}

template <void (*kCase)(Lab&, const Words&)>
void under_g1(Lab& lab) {
  kCase(lab, {"-XX:+UseG1GC"});
}

template <void (*kCase)(Lab&, const Words&)>
void under_zgc(Lab& lab) {
  kCase(lab, {"-XX:+UseZGC"});
}

void require_total(Lab& lab, const std::string& what, double reported, double measured) {
  lab.note(text(what, ": ", 100 * reported / measured, "%"));
  require_near("nanoseconds of " + what, reported, measured, measured / 20);
}

void require_turns(Lab& lab, Jvm& jvm, const std::string& kind, const std::string& holder, int millis) {
  const std::string what = kind + " whose holder " + holder;
  jvm.belay({"start", "-e", "lock", "--holders"});
  const double waited = number(jvm.call("Turns.take", kind, holder, 20, 5000, millis));
  require_total(lab, what, jvm.stop({"--total"}).count("Turns.takeTurn"), waited);
  if (kind == "stamped" || kind == "semaphore") return;

  const Profile holders = jvm.dump({"--holders", "--total"});
  const double held = holders.total() - holders.count("[lock_free]");
  // One that does nothing but yield is often found between its own frames and its carrier's.
  const double named =
      holder == "yields" ? held - holders.count("[unknown_holder]") : holders.count("Turns.takeTurn");
  lab.note(text("named: ", 100 * named / held, "%"));
  require_at_least("percent of holders named, for a " + what, 100 * named / held, 90);
  lab.note(text("held: ", 100 * holders.total() / waited, "%"));
  require_at_least("nanoseconds charged to holders, for a " + what, holders.total(), waited * 0.8);
  // When running threads fill the cores, the worker tends to get one just as a thread begins to wait.
  if (holder == "sleeps")
    require_at_most("nanoseconds charged to holders, for a " + what, holders.total(), waited * 1.2);
  // A virtual thread that goes to sleep does hold the lock of the JDK's queue of timeouts.
  const Profile resting = holders.under("restWithoutLock");
  require_at_most("nanoseconds charged to code that held no lock",
                  resting.total() - resting.count("DelayedWorkQueue"), 0);
}

void locks(Lab& lab, const Words& collector) {
  Jvm& jvm = launch_with(lab, collector);
  const int millis = lab.size(1000, 5000);
  for (const char* kind : {"reentrant", "monitor"}) {
    for (const char* holder : {"sleeps", "runs"}) require_turns(lab, jvm, kind, holder, millis);
  }
}

void every_kind(Lab& lab) {
  Jvm& jvm = launch_with(lab, {});
  for (const char* kind : {"fair", "write", "stamped", "semaphore"})
    require_turns(lab, jvm, kind, "yields", 700);
  for (const std::string kind : {"condition", "monitor"}) {
    jvm.belay({"start", "-e", "lock"});
    const double waited = number(jvm.call("Turns.wake", kind, 2, 800));
    require_total(lab, "waking on a " + kind, jvm.stop({"--total"}).count("Turns.awaitWaking"), waited);
  }
}

// Nothing ever reports these waits, and the holder has taken its monitor without contention.
void jammed(Lab& lab) {
  for (const auto& [kind, waiter] :
       {std::pair("reentrant", "virtual"), {"monitor", "virtual"}, {"monitor", "platform"}}) {
    Jvm& jvm = launch_with(lab, {});
    jvm.call("Turns.jam", kind, waiter);
    jvm.belay({"start", "-e", "lock", "--holders"});
    wait_until("a second of the wait", [&] { return jvm.dump({"--total"}).count("Turns.takeTurn") > 1e9; });
    require_at_least(text("percent charged to the holder of a ", kind),
                     jvm.stop({"--holders"}).percent("Turns.hold"), 90);
    jvm.exit();
  }
}

void threshold(Lab& lab) {
  Jvm& jvm = launch_with(lab, {});
  jvm.belay({"start", "--lock", "20ms"});
  const double waited = number(jvm.call("Turns.take", "fair", "sleeps", 20, 5000, 1000));
  require_total(lab, "waits of 100 ms", jvm.stop({"--total"}).count("Turns.takeTurn"), waited);
  jvm.belay({"start", "--lock", "500ms"});
  const double brief = number(jvm.call("Turns.take", "fair", "sleeps", 5, 1000, 1000));
  require_at_most("nanoseconds in waits of 5 ms", jvm.stop({"--total"}).count("Turns.takeTurn"), brief / 50);
  // Only a wait that began before the session is assumed to be long.
  jvm.call("Natives.load", lab.library());
  require_near("sessions with waits of 5 ms", number(jvm.call("Turns.takeAtOnce", 40, "lock=10s")), 0, 0);
}

// There are too many threads and locks to follow, so many waits are first seen when a sample is drawn.
// Holders and waiters have alternate ids, which no draw may be in step with.
void threshold_among_many(Lab& lab) {
  Jvm& jvm = launch_with(lab, {});
  const auto take = [&](const char* threshold, int hold_millis) {
    jvm.belay({"start", "--lock", threshold});
    const double waited = number(jvm.call("Turns.takeMany", 500, 2, hold_millis * 1000, 2000));
    const double recorded = jvm.stop({"--total"}).count("Turns.takeTurn");
    lab.note(text("holds of ", hold_millis, " ms, from ", threshold, ": ", 100 * recorded / waited, "%"));
    return std::pair(recorded, waited);
  };
  const auto [leaked, brief] = take("2s", 30);
  require_at_most("nanoseconds of brief waits", leaked,
                  (brief / 100) + (2 * number(jvm.call("Turns.waitedLong"))));
  for (const auto& [threshold, hold_millis] : {std::pair("10ms", 100), {"100ms", 2500}}) {
    const auto [recorded, waited] = take(threshold, hold_millis);
    require_near(text("nanoseconds of waits for holds of ", hold_millis, " ms"), recorded, waited,
                 waited / 5);
  }
}

void wall(Lab& lab, const Words& collector) {
  Jvm& jvm = launch_with(lab, collector);
  const int millis = lab.size(700, 5000);
  for (const auto& [container, way] :
       {std::pair("root", "sleep"), {"per-task", "socket"}, {"pool", "yield"}, {"scope", "wait"}}) {
    jvm.belay({"start", "-e", "wall", "-i", "10ms"});
    const double spent = number(jvm.call("Sleepers.run", container, way, 20, millis));
    require_total(lab, text(way, " in ", container), jvm.stop({"--total"}).count("Sleepers.rest"), spent);
  }
}

void brief_virtual_threads(Lab& lab) {
  Jvm& jvm = launch_with(lab, {});
  jvm.belay({"start", "-e", "wall", "-i", "5ms"});
  const double spent = number(jvm.call("Sleepers.brief", 5000));
  require_total(lab, "threads of 3 ms", jvm.stop({"--total"}).count("Sleepers.rest"), spent);
}

// A few waiters among idle threads that are far too many to look at. Their lock takes a while to be noticed.
void crowd(Lab& lab) {
  lab.only_for_belay();
  const int threads = lab.size(100'000, 1'000'000);
  Jvm& jvm = lab.launch({.prepare = drop_privileges, .default_heap = true});
  jvm.call("Sleepers.crowd", threads);
  jvm.belay({"start", "-e", "wall,lock", "--holders"});
  jvm.call("Turns.take", "reentrant", "sleeps", 20, 5000, lab.size(2000, 20'000));
  const Profile before = jvm.dump({"-e", "lock", "--total"});
  const double waited =
      number(jvm.call("Turns.take", "reentrant", "sleeps", 20, 5000, lab.size(3000, 60'000)));
  const Profile waits = jvm.stop({"-e", "lock", "--total"});
  const Profile spent = jvm.dump({"-e", "wall", "--total"});
  require_total(lab, "the crowd", spent.count("Sleepers.idle"), spent.count("Stage.main") * threads);
  require_total(lab, "the waiters", waits.count("Turns.takeTurn") - before.count("Turns.takeTurn"), waited);
  lab.note(
      text("worker: ", 100 * jvm.metric("profiler_cpu_ms") * 1e6 / spent.count("Stage.main"), "% of a core"));
}

// The JDK's table stays as large as it was at the peak.
void after_a_burst(Lab& lab) {
  Jvm& jvm = launch_with(lab, {"-XX:+UseZGC"});
  jvm.call("Sleepers.run", "root", "park", 30'000, 500);
  jvm.belay({"start", "-e", "wall", "-i", "10ms"});
  const double spent = number(jvm.call("Sleepers.run", "root", "sleep", 20, 1000));
  require_total(lab, "the few that came later", jvm.stop({"--total"}).count("Sleepers.rest"), spent);
}

void many_executors(Lab& lab) {
  constexpr int kExecutors = 2000;
  Jvm& jvm = launch_with(lab, {});
  jvm.call("Sleepers.executors", kExecutors);
  jvm.belay({"start", "-e", "wall"});
  sleep_for(3);
  const Profile spent = jvm.stop({"--total"});
  require_total(lab, "their threads", spent.count("Sleepers.idle"), spent.count("Stage.main") * kExecutors);
}

void pinned(Lab& lab) {
  Jvm& jvm = launch_with(lab, {});
  jvm.call("Pins.load", lab.asset("native_monitor.so"));
  const std::string_view by_monitor = lab.jdk().version < 24 ? "synchronized" : "";
  for (const auto& [pin, reason] : {std::pair<const char*, std::string_view>("native", "native frame"),
                                    {"initializer", "class initializer"},
                                    {"synchronized", by_monitor},
                                    {"nothing", ""}}) {
    jvm.belay({"start", "-e", "lock,pinned"});
    const double waited = number(jvm.call("Pins.waitUnder", pin, 600));
    require_total(lab, text("a wait under ", pin), jvm.stop({"--total"}).count("Pins.waitForLock"), waited);
    const Profile pins = jvm.dump({"-e", "pinned", "--total"}).under("Pins.waitForLock");
    if (reason.empty()) {
      require_at_most(text("nanoseconds pinned under ", pin), pins.total(), 0);
    } else {
      require_total(lab, text("pinning by ", pin), pins.count(reason), waited);
    }
  }
}

const Scenario kVirtualWaits{"virtual-waits",
                             "Lock and wall totals of virtual threads are within 5% of their own measure, "
                             "and holders and pins are named.",
                             {{"locks-g1", under_g1<locks>, Jdks::kEvery, 21},
                              {"locks-zgc", under_zgc<locks>, Jdks::kEvery, 21},
                              {"every-kind", every_kind, Jdks::kEvery, 21},
                              {"jammed", jammed, Jdks::kEvery, 21},
                              {"threshold", threshold, Jdks::kOne, 21},
                              {"wall-g1", under_g1<wall>, Jdks::kEvery, 21},
                              {"wall-zgc", under_zgc<wall>, Jdks::kEvery, 21},
                              {"threshold-among-many", threshold_among_many, Jdks::kOne, 21},
                              {"brief-threads", brief_virtual_threads, Jdks::kOne, 21},
                              {"crowd", crowd, Jdks::kOne, 21},
                              {"after-a-burst", after_a_burst, Jdks::kEvery, 21},
                              {"many-executors", many_executors, Jdks::kOne, 21},
                              {"pinned", pinned, Jdks::kEvery, 21}}};

}  // namespace
}  // namespace belay::stress
