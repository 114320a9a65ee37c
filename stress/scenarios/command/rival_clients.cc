#include <csignal>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

// Left alone, it would outlast the lab's patience.
Process& begin_collecting(Lab& lab, Jvm& jvm, const std::string& file, const std::string& seconds = "3600") {
  Process& client = lab.spawn({.words = {lab.command(), "-d", seconds, "-i", "4ms", "-f", file, jvm.pid()}});
  wait_until("collect to begin",
             [&] { return contains(client.so_far().err, "Profiling for") || !client.running(); });
  jvm.call("Cpu.burn", 200);
  return client;
}

void require_written(const Outcome& outcome, std::string_view ending, const std::string& file) {
  require(outcome.status == 0, "collect exited with ", outcome.status, ": ", outcome.err);
  require_mention("collect's messages", outcome.err, ending);
  Profile(read_file(file)).require_samples("Cpu.burn", 20);
}

void interrupted(Lab& lab) {
  Jvm& jvm = lab.launch();
  for (const int signal : {SIGINT, SIGTERM}) {
    const std::string file = lab.path(text(signal, ".collapsed"));
    Process& client = begin_collecting(lab, jvm, file);
    client.signal(signal);
    require_written(client.wait(), "Interrupted", file);
    require(!jvm.profiling(), "the session outlived its client");
  }
}

void killed_client(Lab& lab) {
  Jvm& jvm = lab.launch();
  const std::string file = lab.path("old.collapsed");
  write_file(file, "precious");
  begin_collecting(lab, jvm, file).kill();
  wait_until("the session to end", [&] { return !jvm.profiling(); });
  require(read_file(file) == "precious", "a run that wrote nothing destroyed ", file);
}

void suspended_client(Lab& lab) {
  Jvm& jvm = lab.launch();
  const std::string file = lab.path("late.collapsed");
  Process& client = begin_collecting(lab, jvm, file, "1");
  client.signal(SIGSTOP);
  wait_until("the session to end by its deadline", [&] { return !jvm.profiling(); });
  client.signal(SIGCONT);
  require_written(client.wait(), "Done", file);
}

void second_client(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch();
  Process& first = begin_collecting(lab, jvm, lab.path("first.collapsed"));
  const std::string file = lab.path("second.collapsed");
  Process& second = begin_collecting(lab, jvm, file);
  second.signal(SIGINT);
  require_written(second.wait(), "Interrupted", file);

  jvm.stop().require_samples("Cpu.burn", 20);
  const Outcome outcome = first.wait();
  require(outcome.status != 0, "exit status 0, although another client took the profile");
  require_mention("the first client's messages", outcome.err, "stopped by");
}

void refused_start(Lab& lab) {
  Jvm& jvm = lab.launch();
  jvm.belay({"start"});
  const std::string file = lab.path("old.jfr");
  write_file(file, "precious");
  const Outcome second = jvm.try_belay({"start", "-f", file});
  require(second.status == 200, "the second start exited with ", second.status);
  require_mention("the refusal", second.err, "already started");
  require(read_file(file) == "precious", "a refused start destroyed ", file);
}

void target_exits(Lab& lab) {
  Jvm& jvm = lab.launch();
  const std::string file = lab.path("last.collapsed");
  Process& client = begin_collecting(lab, jvm, file);
  jvm.exit();
  require_written(client.wait(), "Process exited", file);
}

void target_killed(Lab& lab) {
  Jvm& jvm = lab.launch();
  Process& client = begin_collecting(lab, jvm, lab.path("never.collapsed"));
  jvm.kill();
  const Outcome outcome = client.wait();
  require(outcome.status != 0 && !exists(lab.path("never.collapsed")),
          "a profile that was lost looks written");
  require_mention("collect's messages", outcome.err, "Process exited");
}

const Scenario kRivalClients{
    "rival-clients",
    "A session has one owner, ends with it, and nobody loses a profile without being told.",
    {{"interrupted", interrupted},
     {"killed-client", killed_client},
     {"suspended-client", suspended_client},
     {"second-client", second_client},
     {"refused-start", refused_start},
     {"target-exits", target_exits},
     {"target-killed", target_killed}}};

}  // namespace
}  // namespace belay::stress
