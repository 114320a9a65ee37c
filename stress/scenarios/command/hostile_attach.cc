#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

std::string socket_of(const Jvm& jvm) { return "/tmp/.java_pid" + jvm.pid(); }

void require_refused_attach(const Lab& lab, const Outcome& outcome, std::string_view cause) {
  require(outcome.status != 0, "the command succeeded: ", outcome.all());
  if (lab.is_belay()) require_mention("the refusal", outcome.err, cause);
}

// A JVM handles its signals in order, so one that is still pending prints its dump before the exit.
void require_unharmed(Jvm& jvm) {
  jvm.call("Stage.ping");
  require(!contains(jvm.exit().all(), "Full thread dump"), "the JVM printed a thread dump");
  require(!exists("/tmp/.attach_pid" + jvm.pid()), "the trigger file was left behind");
}

void not_a_jvm(Lab& lab) {
  const Words status = lab.is_belay() ? Words{"status", "--attach-timeout", "200ms"} : Words{"status"};
  for (const std::string& program :
       {find_program("sleep"), copy_path(find_program("sleep"), lab.path("java"))}) {
    Process& target = lab.spawn({.words = {program, "3600"}});
    require_refused_attach(lab, lab.run(Words{lab.command()} + status + Words{text(target.pid())}),
                           "not a HotSpot JVM");
    require(target.kill().status == 128 + SIGKILL, program, " was killed by the command");
  }
}

void starting(Lab& lab) {
  for (int i = 0; i < lab.size(2, 100); ++i) {
    Jvm& jvm =
        lab.launch({.flags = {i % 2 == 0 ? "-XX:-UsePerfData" : "-XX:+UsePerfData"}, .await_main = false});
    sleep_for(i == 0 ? 0 : static_cast<double>(lab.random(100)) / 1000);
    require_mention("the status", jvm.belay({"status"}), "not active");
    require_unharmed(jvm);
  }
}

void reduced_signals(Lab& lab) {
  Jvm& jvm = lab.launch({.flags = {"-Xrs"}});
  jvm.belay({"status"});
  remove_path(socket_of(jvm));
  require_refused_attach(lab, jvm.try_belay({"status"}), "-Xrs");
  require_unharmed(jvm);
}

void socket_deleted(Lab& lab) {
  Jvm& jvm = lab.launch();
  jvm.belay({"status"});
  remove_path(socket_of(jvm));
  const Outcome second = jvm.try_belay({"status"});
  if (lab.jdk().version >= 17) require(second.status == 0, second.err);
  if (second.status != 0) require_refused_attach(lab, second, "was deleted");
  require_unharmed(jvm);
}

void disabled(Lab& lab) {
  Jvm& jvm = lab.launch(
      {.flags = {"-XX:-UsePerfData"}, .environment = {"JAVA_TOOL_OPTIONS=-XX:+DisableAttachMechanism"}});
  require_refused_attach(lab, jvm.try_belay({"status"}), "DisableAttachMechanism");
  require_unharmed(jvm);
}

void agents_forbidden(Lab& lab) {
  Jvm& jvm = lab.launch({.flags = {"-XX:-EnableDynamicAgentLoading"}});
  require_refused_attach(lab, jvm.try_belay({"start"}), "EnableDynamicAgentLoading");
  require_unharmed(jvm);
}

void stopped(Lab& lab) {
  Jvm& jvm = lab.launch();
  jvm.process().signal(SIGSTOP);
  wait_until("the JVM to stop", [&] { return contains(read_file(jvm.proc("status")), "(stopped)"); });
  require_refused_attach(lab, jvm.try_belay({"start"}), "is stopped");
  jvm.process().signal(SIGCONT);
  require(!jvm.profiling(), "the refused command ran later");
  require_unharmed(jvm);
}

// The attach listener is kept busy opening a FIFO as a library, until the FIFO is removed.
void abandoned_attach(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch();
  jvm.belay({"status"});
  const std::string fifo = lab.path("libslow.so");
  require(mkfifo(fifo.c_str(), 0600) == 0, "cannot make ", fifo);
  require_refused_attach(lab, lab.run({lab.command(), "--attach-timeout", "200ms", "load", jvm.pid(), fifo}),
                         "did not answer");
  require_refused_attach(lab, jvm.try_belay({"start", "--attach-timeout", "200ms"}),
                         "did not answer within 0.2 seconds");
  const int writer = open(fifo.c_str(), O_RDWR | O_CLOEXEC);
  remove_path(fifo);
  close(writer);
  require(!jvm.profiling(), "the abandoned command ran later");
  require_unharmed(jvm);
}

void crowd_of_clients(Lab& lab) {
  Jvm& jvm = lab.launch();
  std::vector<Process*> clients(8);
  for (Process*& client : clients) client = &lab.spawn({.words = {lab.command(), "status", jvm.pid()}});
  for (Process* client : clients) require_mention("the status", client->wait().all(), "not active");
  require_unharmed(jvm);
}

void names_taken(Lab& lab) {
  Jvm& jvm = lab.launch();
  const std::string victim = lab.path("victim");
  for (const std::string& name : {socket_of(jvm), "/tmp/.attach_pid" + jvm.pid()}) {
    require(symlink(victim.c_str(), name.c_str()) == 0, "cannot make ", name);
    const Outcome outcome = jvm.try_belay({"status"});
    unlink(name.c_str());
    require_refused_attach(lab, outcome, name);
    require(!exists(victim), "the link at ", name, " was followed");
  }
  require_unharmed(jvm);
}

const Scenario kHostileAttach{
    "hostile-attach",
    "A target that cannot be attached to is refused with the cause, and is neither killed nor made to dump.",
    {{"not-a-jvm", not_a_jvm},
     {"starting", starting, Jdks::kEvery},
     {"reduced-signals", reduced_signals},
     {"socket-deleted", socket_deleted, Jdks::kEvery},
     {"disabled", disabled, Jdks::kEvery},
     {"agents-forbidden", agents_forbidden, Jdks::kOne, 21},
     {"stopped", stopped},
     {"abandoned", abandoned_attach},
     {"crowd", crowd_of_clients},
     {"names-taken", names_taken}}};

}  // namespace
}  // namespace belay::stress
