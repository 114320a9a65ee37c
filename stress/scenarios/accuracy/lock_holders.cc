#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

constexpr std::string_view kHolder = "Holders.holdLong";

// Requires that all of the wait is charged to somebody, and `share` of it to the stacks with `culprit`.
void require_charged(Lab& lab, Jvm& jvm, std::string_view lock, std::string_view holder,
                     std::string_view culprit, int rounds = 3, int millis = 200) {
  jvm.belay({"start", "-e", "lock", "--holders"});
  const double waited = number(jvm.call("Holders.contend", lock, holder, rounds, millis));
  const Profile charged = jvm.stop({"--holders", "--total"});
  const double percent = 100 * charged.count(culprit) / waited;
  const std::string what = text(lock, " with a ", holder, " holder");
  lab.note(text(what, ": ", percent, "%"));
  require_at_least(text("percent of the wait charged to ", culprit, ", for a ", what), percent, 80);
  require_at_most(text("nanoseconds charged, for a ", what), charged.count(culprit), waited * 1.2);
  require_at_most("nanoseconds charged to code that held no lock", charged.count("workWithoutLock"), 0);
}

void holders(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch();
  for (const char* lock : {"monitor", "reentrant"}) {
    for (const char* holder : {"sleeping", "running"}) require_charged(lab, jvm, lock, holder, kHolder);
  }
  require_charged(lab, jvm, "write", "sleeping", kHolder);
  require_charged(lab, jvm, "semaphore", "sleeping", "[unknown_holder]");
  require_mention("the summary", jvm.belay({"dump"}), "[unknown_holder]  (the lock has no single owner");
}

// Each lock has its own timer on the holder, and their signals come back to back.
void nested(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch({.flags = {"-Xint"}});
  for (const char* lock : {"monitor", "reentrant"}) {
    jvm.belay({"start", "-e", "lock", "--holders"});
    const double waited = number(jvm.call("Holders.contendNested", lock, 24, 600));
    const double percent = 100 * jvm.stop({"--holders", "--total"}).count(kHolder) / waited;
    lab.note(text(lock, ": ", percent, "%"));
    require_near(text("percent of the wait charged to the holder of every ", lock), percent, 100, 20);
  }
}

void jammed_before_the_start(Lab& lab) {
  lab.only_for_belay();
  for (const char* holder : {"sleeping", "running"}) {
    Jvm& jvm = lab.launch();
    jvm.call("Holders.jam", holder);
    jvm.belay({"start", "--holders"});
    wait_until("the holder's samples", [&] { return jvm.dump().total() >= 300; });
    require_at_least("percent charged to the holder", jvm.stop().percent(kHolder), 90);
    jvm.exit();
  }
}

void virtual_holder(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch();
  for (const char* lock : {"monitor", "reentrant"}) require_charged(lab, jvm, lock, "virtual", kHolder);
}

// A running holder samples itself, and its signal handler cannot ask the JVM to follow a reference.
void require_running_holders(Lab& lab, const Words& flags) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch({.flags = flags, .prepare = drop_privileges, .default_heap = true});
  for (const char* lock : {"monitor", "reentrant"})
    require_charged(lab, jvm, lock, "running", kHolder, 1, 1000);
}

void zgc_holders(Lab& lab) {
  require_running_holders(lab, {"-XX:+UseZGC"});
  if (lab.jdk().version == 21 || lab.jdk().version == 22)
    require_running_holders(lab, {"-XX:+UseZGC", "-XX:+ZGenerational"});
}

void shenandoah_holders(Lab& lab) { require_running_holders(lab, {"-XX:+UseShenandoahGC"}); }

void wide_references(Lab& lab) {
  lab.only_for_belay();
  require_charged(lab, lab.launch({.flags = {"-XX:-UseCompressedOops"}}), "reentrant", "running", kHolder);
}

const Scenario kLockHolders{
    "lock-holders",
    "At least 80% of a wait is charged to the method that held the lock, or shown as unknown.",
    {{"holders", holders, Jdks::kEvery},
     {"nested", nested},
     {"jammed", jammed_before_the_start, Jdks::kEvery},
     {"virtual", virtual_holder, Jdks::kEvery, 21},
     {"zgc", zgc_holders, Jdks::kOne, 17},
     {"shenandoah", shenandoah_holders, Jdks::kOne, 17},
     {"wide-references", wide_references}}};

}  // namespace
}  // namespace belay::stress
