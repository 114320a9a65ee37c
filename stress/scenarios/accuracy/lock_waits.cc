#include <algorithm>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

constexpr double kLongEnough = 2;  // Seconds, of which 5% cover a few late looks by the worker.
constexpr double kWaitTolerance = 0.05;

// A moment that is known to lie between two readings of the clock, in seconds.
struct Moment {
  double earliest;
  double latest;
};

struct Stretch {
  Moment from;
  Moment until;

  double least_inside(const Stretch& other) const {
    return std::max(
        0.0, std::min(until.earliest, other.until.earliest) - std::max(from.latest, other.from.latest));
  }
  double most_inside(const Stretch& other) const {
    return std::max(
        0.0, std::min(until.latest, other.until.latest) - std::max(from.earliest, other.from.earliest));
  }
};

struct KnownWait {
  std::string name;
  std::string lock_class;
  bool names_holder;
  Stretch time;
};

std::vector<KnownWait> waits_of(Jvm& jvm, const Words& groups) {
  std::vector<KnownWait> waits;
  for (const std::string& group : groups) {
    for (const std::string& line : split(jvm.call("Waits.describe", group), '\n')) {
      const Words words = split(line, ' ');
      const auto at = [&](size_t word) { return number(words.at(word)) / 1e9; };
      waits.push_back({words.at(0), words.at(1), words.at(2) == "true", {{at(3), at(4)}, {at(5), at(6)}}});
    }
  }
  return waits;
}

Moment command_at(Jvm& jvm, const Words& words) {
  const double before = now();
  jvm.belay(words);
  return {before, now()};
}

struct Reading {
  Profile profile;
  Stretch time;
};

Reading take_reading(Jvm& jvm, Moment started, const char* action, const Words& words = {}) {
  const double before = now();
  const std::string collapsed = jvm.belay(Words{action, "-o", "collapsed", "-t", "--total"} + words);
  return {Profile(collapsed), {started, {before, now()}}};
}

// Returns by what share it lies outside the program's bounds.
double require_seconds(const std::string& what, double nanos, double least, double most) {
  const double seconds = nanos / 1e9;
  require_at_least("milliseconds of " + what, seconds * 1e3, least * (1 - kWaitTolerance) * 1e3);
  require_at_most("milliseconds of " + what, seconds * 1e3, most * (1 + kWaitTolerance) * 1e3);
  return std::max({0.0, 1 - (seconds / least), (seconds / most) - 1});
}

void require_waits(Lab& lab, Jvm& jvm, const Reading& reading, const Words& groups) {
  double worst = 0;
  for (const KnownWait& wait : waits_of(jvm, groups)) {
    const Profile own = reading.profile.under("waiter:" + wait.name);
    const double least = wait.time.least_inside(reading.time);
    const double most = wait.time.most_inside(reading.time);
    worst = std::max(worst, require_seconds(wait.name, own.total(), least, most));
    require_seconds(wait.name + " with its stack and class", own.under("awaitLock").count(wait.lock_class),
                    least, most);
  }
  lab.note(text("off by ", 100 * worst, "%"));
}

Jvm& launch_for_waits(Lab& lab, const Words& flags = {}) {
  lab.only_for_belay();
  return lab.launch({.flags = flags, .prepare = drop_privileges, .default_heap = true});
}

// The park hook is not yet bound when the first two groups begin.
void first_session(Lab& lab) {
  Jvm& jvm = launch_for_waits(lab);
  for (const char* group : {"early", "spanning"}) jvm.call("Waits.begin", group);
  jvm.call("Waits.prepare", "woken");
  jvm.call("Waits.idle");
  const Moment started = command_at(jvm, {"start", "-e", "lock"});
  jvm.call("Waits.idle");
  jvm.call("Waits.prepare", "inside");
  sleep_for(0.2);
  for (const char* group : {"woken", "inside", "stuck"}) jvm.call("Waits.begin", group);
  sleep_for(kLongEnough);
  jvm.call("Waits.end", "inside");
  const Words groups = {"early", "spanning", "woken", "inside", "stuck"};
  require_waits(lab, jvm, take_reading(jvm, started, "dump"), groups);
  sleep_for(0.2);
  for (const char* group : {"early", "woken"}) jvm.call("Waits.end", group);
  sleep_for(0.2);
  const Reading stopped = take_reading(jvm, started, "stop");
  require_waits(lab, jvm, stopped, groups);
  require_at_most("nanoseconds of idleness", stopped.profile.count("idler"), 0);
}

void later_session(Lab& lab) {
  Jvm& jvm = launch_for_waits(lab);
  jvm.belay({"start", "-e", "lock"});
  for (const char* group : {"earlier", "spanning", "over"}) jvm.call("Waits.begin", group);
  jvm.stop();
  jvm.call("Waits.end", "over");
  jvm.call("Waits.begin", "between");
  sleep_for(0.2);
  const Moment started = command_at(jvm, {"start", "-e", "lock"});
  sleep_for(kLongEnough);
  for (const char* group : {"earlier", "between"}) jvm.call("Waits.end", group);
  sleep_for(0.2);
  require_waits(lab, jvm, take_reading(jvm, started, "stop"), {"earlier", "spanning", "over", "between"});
}

// A period ends no sooner than it is due, and no later than the next file is seen.
void periods(Lab& lab) {
  constexpr double kPeriod = 2;
  Jvm& jvm = launch_for_waits(lab);
  const std::string folder = make_directory(lab.path("files"));
  jvm.call("Waits.begin", "spanning");
  const Moment started =
      command_at(jvm, {"start", "-e", "lock", "--loop", "2s", "-f", folder + "/period-%n.jfr"});
  jvm.call("Waits.begin", "across");
  wait_until("the second file", [&] { return exists(folder + "/period-1.jfr"); });
  const Moment turned{started.earliest + kPeriod, now()};
  sleep_for(kPeriod * 0.8);
  jvm.call("Waits.end", "across");
  const Moment stopped = command_at(jvm, {"stop"});
  const auto require_in = [&](const Words& files, const Stretch& time) {
    const Profile profile(lab.belay(Words{"convert", "-o", "collapsed", "-t", "--total"} + files));
    require_waits(lab, jvm, {profile, time}, {"spanning", "across"});
  };
  Words files = files_in(folder);
  require_in(files, {started, stopped});
  require_in({files.front()}, {started, turned});
  files.erase(files.begin());
  require_in(files, {turned, stopped});
}

// No piece of these waits reaches the threshold by itself.
void whole_wait(Lab& lab) {
  constexpr double kThreshold = 2.5;
  Jvm& jvm = launch_for_waits(lab);
  jvm.call("Waits.begin", "early");
  sleep_for(kThreshold - kLongEnough);
  const Moment started = command_at(jvm, {"start", "--lock", "2500ms"});
  jvm.call("Waits.keepTrying");
  for (const char* group : {"short", "long"}) jvm.call("Waits.begin", group);
  jvm.call("Waits.wakeInVain");
  sleep_for(0.2);
  jvm.call("Waits.end", "short");
  jvm.dump();
  sleep_for(kLongEnough - 0.2);
  jvm.call("Waits.end", "early");
  sleep_for(kThreshold - kLongEnough + 0.2);
  jvm.dump();
  sleep_for(0.2);
  jvm.call("Waits.end", "long");
  const Words in_vain = split(jvm.call("Waits.letThrough"), ' ');
  const Reading stopped = take_reading(jvm, started, "stop");
  require_waits(lab, jvm, stopped, {"early", "long"});
  require_seconds("one wait of many parks", stopped.profile.count("woken in vain"),
                  number(in_vain.at(0)) / 1e9, number(in_vain.at(1)) / 1e9);
  require_at_most("nanoseconds of many short waits", stopped.profile.count("trying"), 0);
  for (const KnownWait& wait : waits_of(jvm, {"short"})) {
    if (wait.time.most_inside(stopped.time) * (1 + kWaitTolerance) >= kThreshold) continue;
    require_at_most("nanoseconds of " + wait.name, stopped.profile.count(wait.name), 0);
  }
}

// These waits are shorter than the time between two looks, so only their total can be right. On a loaded
// machine its standard deviation is up to 17% over one second.
void brief_waits(Lab& lab) {
  const int seconds = lab.size(1, 16);
  Jvm& jvm = launch_for_waits(lab);
  for (const char* way : {"notified", "signalled"}) {
    jvm.belay({"start", "-e", "lock"});
    const double waited = number(jvm.call("Waits.handOver", way, 5000, seconds * 1000));
    const double percent = 100 * jvm.stop({"--total"}).count("awaitLock") / waited;
    lab.note(text(way, ": ", percent, "%"));
    require_near(text("percent of the waits of ", way, " threads"), percent, 100, lab.size(80, 20));
  }
}

double sleeps_of_worker(Jvm& jvm) {
  return number_after(read_file(jvm.worker_task() + "/status"), "\nvoluntary_ctxt_switches:\t");
}

// After a minute the worker looks ten times a second, where it looked a hundred times, unless it has been
// finding the waits of requests.
void waits_when_left_on(Lab& lab) {
  Jvm& jvm = launch_for_waits(lab);
  jvm.belay({"start", "-e", "lock"});
  sleep_for(60);
  const auto wakings_a_second = [&] {
    const double began = now();
    const double before = sleeps_of_worker(jvm);
    sleep_for(2);
    return (sleeps_of_worker(jvm) - before) / (now() - began);
  };
  const double waited = number(jvm.call("Waits.handOver", "signalled", 5000, lab.size(8, 60) * 1000));
  const double percent = 100 * jvm.dump({"--total"}).count("awaitLock") / waited;
  const double wakings = wakings_a_second();
  lab.note(text(percent, "% of the waits, ", wakings, " wakings a second"));
  require_near("percent of the waits", percent, 100, lab.size(50, 20));
  require_at_most("the worker's wakings a second", wakings, 40);
  jvm.call("Waits.labelWaiters");
  jvm.call("Waits.handOver", "signalled", 500'000, 1);
  require_at_least("its wakings a second after a request's wait", wakings_a_second(), 1.5 * wakings);
}

// Each monitor is contended for the first time, and a collection moves the locks while they are awaited.
void require_holders(Lab& lab, const Words& flags) {
  Jvm& jvm = launch_for_waits(lab, flags);
  jvm.call("Waits.begin", "early");
  const Moment started = command_at(jvm, {"start", "-e", "lock", "--holders"});
  jvm.call("Waits.begin", "late");
  sleep_for(0.5);
  jvm.call("Stage.collectGarbage");
  sleep_for(0.5);
  const Reading stopped = take_reading(jvm, started, "stop", {"--holders"});
  for (const KnownWait& wait : waits_of(jvm, {"early", "late"})) {
    if (!wait.names_holder) continue;
    const double charged =
        stopped.profile.under("holder:" + wait.name).under("holdLock").count(wait.lock_class);
    // As in lock-holders, since a tick that meets a collection finds no holder.
    require_at_least("milliseconds charged to the holder of " + wait.name, charged / 1e6,
                     800 * wait.time.least_inside(stopped.time));
    require_at_most("milliseconds charged to the holder of " + wait.name, charged / 1e6,
                    1200 * wait.time.most_inside(stopped.time));
  }
}

void holders_under_zgc(Lab& lab) {
  require_holders(lab, {"-XX:+UseZGC"});
  if (lab.jdk().version == 21 || lab.jdk().version == 22)
    require_holders(lab, {"-XX:+UseZGC", "-XX:+ZGenerational"});
  // The default from JDK 27.
  if (lab.jdk().version == 25) require_holders(lab, {"-XX:+UseZGC", "-XX:+UseCompactObjectHeaders"});
}

const Scenario kLockWaits{
    "lock-waits",
    "Each way to wait for a lock reads within 5% of the program's clock, however it overlaps the session.",
    {{"first-session", first_session, Jdks::kEvery},
     {"later-session", later_session},
     {"periods", periods},
     {"whole-wait", whole_wait},
     {"brief", brief_waits},
     {"left-on", waits_when_left_on},
     {"holders", [](Lab& lab) { require_holders(lab, {}); }},
     {"holders-zgc", holders_under_zgc, Jdks::kOne, 17},
     {"holders-shenandoah", [](Lab& lab) { require_holders(lab, {"-XX:+UseShenandoahGC"}); }, Jdks::kOne,
      17}}};

}  // namespace
}  // namespace belay::stress
