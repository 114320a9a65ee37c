#include <algorithm>
#include <cmath>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

void written_at_exit(Lab& lab) {
  const std::string file = lab.path("exit.collapsed");
  Jvm& jvm = lab.launch();
  jvm.start_all_events({"-f", file});
  for (const char* workload : {"Allocate", "Locks", "ThreadChurn"}) jvm.call(text(workload, ".background"));
  jvm.call("Cpu.burn", 300);
  jvm.send("Stage.exitAfter", 0);
  jvm.exit();
  Profile(read_file(file)).require_samples("Cpu.burn", 40);
}

// HotSpot delays its exit by 300 ms for a thread that is still attached and in native code.
void worker_leaves(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm =
      lab.launch({.flags = {"-Xlog:os+thread", lab.agentpath("start,event=cpu,file=" + lab.path("x.jfr"))}});
  const std::string attached = line_with(jvm.jcmd({"Thread.print"}), "\"Belay\"");
  const auto worker = std::stoul(attached.substr(attached.find("nid=") + 4), nullptr, 0);
  require_mention("the log of detached threads", jvm.exit().all(), text("tid: ", worker, ")"));
}

// The JVM's delay moves towards the instant at which a start begins to lose, and then stays about there. A
// start that wins must leave a finished recording.
void start_against_exit(Lab& lab) {
  const int rounds = lab.size(12, 200);
  double delay_ms = 4;
  int wins = 0;
  int losses = 0;
  for (int i = 0; i < rounds || wins == 0 || losses == 0; ++i) {
    require(i < rounds + 30, "there was no race: ", wins, " starts won and ", losses, " lost");
    const std::string file = lab.path(text("race-", i, ".jfr"));
    Jvm& jvm = lab.launch();
    if (i % 2 == 0) jvm.belay({"status"});  // Takes the attach listener's start out of the race.
    jvm.send("Stage.exitAfter", std::floor(delay_ms));
    // System.exit can take longer than a start, since it first loads a logger. Then the start must wait.
    if (delay_ms < 1) sleep_for(std::min(0.004 / delay_ms, 4.0));
    const Outcome start = jvm.try_belay(Words{"start", "-e", "cpu", "-i", "1ms", "--alloc", "1k", "--lock",
                                              "0", "--wall", "1ms", "-f", file} +
                                        (lab.is_belay() ? Words{"--holders"} : Words{}));
    jvm.exit();
    ++(start.status == 0 ? wins : losses);
    const double step = wins == 0 ? 2 : 1.3;
    delay_ms = start.status == 0 ? delay_ms / step : delay_ms * step;
    if (start.status == 0 && lab.is_belay()) lab.belay({"convert", "-o", "json", file});
  }
  lab.note(text(wins, " starts won and ", losses, " lost, at about ", delay_ms, " ms"));
}

// Another agent holds the JVM after the profiler has been told of the exit. A session begun now would never
// be written.
void start_during_exit(Lab& lab) {
  lab.only_for_belay();
  const std::string exiting = lab.path("exiting");
  for (const char* options : {"start,file=/dev/null", ""}) {
    Jvm& jvm = lab.launch(
        {.flags = {lab.agentpath(options), text("-agentpath:", lab.asset("slow_exit.so"), "=", exiting)}});
    jvm.jcmd({"VM.version"});
    jvm.send("Stage.exitAfter", 0);
    wait_until("the exit", [&] { return exists(exiting); });
    const Outcome start = jvm.try_belay({"start", "-f", lab.path("late.jfr")});
    remove_path(exiting);
    require(contains(start.err, "exiting"), "a start during the JVM's exit was not refused: ", start.all());
    jvm.exit();
  }
}

void stop_against_timeout(Lab& lab) {
  const std::string file = lab.path("race.collapsed");
  Jvm& jvm = lab.launch();
  jvm.call("Cpu.burn", 1);
  for (int i = 0; i < lab.size(4, 60); ++i) {
    jvm.belay({"start", "-e", "cpu", "-i", "4ms", "--timeout", "1", "-f", file});
    const double expiry = now() + 1;
    jvm.call("Cpu.burn", 50);
    sleep_for(std::max(0.0, expiry - now() - (static_cast<double>(lab.random(30)) / 1000)));
    jvm.belay({"stop", "-o", "collapsed", "-f", file});
    jvm.audit();
    Profile(read_file(file)).require_samples("Cpu.burn", 5);
  }
}

void timeout(Lab& lab) {
  const std::string file = lab.path("timeout-%p.collapsed");
  Jvm& jvm = lab.launch();
  jvm.call("Cpu.simmer");
  jvm.belay({"start", "-e", "cpu", "-i", "4ms", "--timeout", "1", "-f", file});
  wait_until("the timeout", [&] { return !jvm.profiling(); });
  Profile(read_file(lab.path(text("timeout-", jvm.pid(), ".collapsed")))).require_samples("Cpu.burn", 5);
}

const Scenario kExitRace{
    "exit-race",
    "Starts race with JVM exit, and stops with the timeout; a running session is written out.",
    {{"written-at-exit", written_at_exit, Jdks::kEvery},
     {"worker-leaves", worker_leaves, Jdks::kOne, 11},
     {"start-against-exit", start_against_exit},
     {"start-during-exit", start_during_exit},
     {"stop-against-timeout", stop_against_timeout},
     {"timeout", timeout}}};

}  // namespace
}  // namespace belay::stress
