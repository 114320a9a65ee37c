#include <csignal>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

void checks(Lab& lab) {
  lab.only_for_belay();
  Jvm& healthy = lab.launch();
  const std::string report = healthy.belay({"doctor"});
  require_mention("the report", line_with(report, "listener"), "ok ");
  require(contains(line_with(report, "layout"), "tables are complete") || contains(report, "may not read"),
          report);
  require(!contains(read_file(healthy.proc("maps")), "libbelay"), "doctor loaded the library");

  Jvm& closed = lab.launch({.flags = {"-XX:+DisableAttachMechanism"}});
  const Outcome outcome = closed.try_belay({"doctor", "--libpath", lab.path("missing.so")});
  require(outcome.status == 1, "doctor exited with ", outcome.status);
  require_mention("the report", line_with(outcome.out, "DisableAttachMechanism"), "FAIL");
  require_mention("the report", line_with(outcome.out, "missing.so"), "FAIL");
  require_mention("the report", outcome.out, "Fix: Restart it without that flag");
}

void require_let_go(Jvm& jvm) {
  for (const std::string& task : files_in(jvm.proc("task"))) {
    const std::string status = read_if_present(task + "/status");
    require(status.empty() || contains(status, "TracerPid:\t0\n"), task, " is still traced");
  }
}

void stacks(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch();
  const Outcome running = jvm.try_belay({"doctor", "--stacks"});
  if (contains(running.err, "cannot be traced") || contains(running.err, "libunwind")) skip(running.err);
  require_mention("the stacks", running.out, "\"VM Thread\"\n  #0 ");
  require_mention("the stacks", running.out, "JLI_Launch");
  require_let_go(jvm);
  jvm.call("Stage.ping");

  const auto is_stopped = [&] { return contains(read_file(jvm.proc("status")), "(stopped)"); };
  jvm.process().signal(SIGSTOP);
  wait_until("the JVM to stop", is_stopped);
  require_mention("the stacks of a stopped JVM", jvm.belay({"doctor", "--stacks"}), "JLI_Launch");
  require_let_go(jvm);
  wait_until("the JVM to be as stopped as it was", is_stopped);
  jvm.process().signal(SIGCONT);

  for (int i = 0; i < lab.size(5, 100); ++i) {
    Process& doctor = lab.spawn({.words = {lab.command(), "doctor", "--stacks", jvm.pid()}});
    sleep_for(static_cast<double>(lab.random(50)) / 1000);
    doctor.kill();
    jvm.call("Stage.collectGarbage");  // Which needs every thread to move.
  }
}

const Scenario kDoctor{
    "doctor",
    "doctor gives each cause with its fix, and prints native stacks without leaving a thread stopped.",
    {{"checks", checks, Jdks::kEvery}, {"stacks", stacks}}};

}  // namespace
}  // namespace belay::stress
