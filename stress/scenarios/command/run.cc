#include <csignal>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

constexpr int kRunFailed = 200;
constexpr double kMillisInSample = 10;

// `belay run` of a script, in which `launched` starts a JVM.
Command run_script(Lab& lab, const std::string& script, const Words& options = {"-f", "run.jfr"}) {
  lab.only_for_belay();
  lab.skip_under_sanitizer("the command does not preload its runtime");
  const std::string java =
      shell_line({lab.jdk().home + "/bin/java", "-cp", lab.asset("workloads.jar"), "Launched"});
  return {.words = Words{lab.command(), "run"} + options +
                   Words{"--", "sh", "-c", text("launched() { exec ", java, " \"$@\"; }; ", script)},
          .environment = {"TMPDIR=" + make_directory(lab.path("scratch \"folder\""))}};
}

double millis_burnt(Lab& lab) {
  require(files_in(lab.path("scratch \"folder\"")).empty(), "the run left temporary files");
  return Profile(lab.belay({"convert", "-e", "cpu", "-o", "collapsed", "run.jfr"})).count("Cpu.burn") *
         kMillisInSample;
}

void several_jvms(Lab& lab) {
  Command command = run_script(lab, "(launched 100); (launched 200) & (launched 300); wait; exit 7");
  command.words.front() = lab.install("installed, it's here", lab.library()).command;
  command.environment.emplace_back("JAVA_TOOL_OPTIONS='-Down=its own'");
  const Outcome outcome = lab.run_command(command);
  require(outcome.status == 7, "the status is ", outcome.status, ": ", outcome.err);
  require_near("milliseconds burnt", millis_burnt(lab), 600, 120);
  const std::string heading = line_with(lab.belay({"convert", "run.jfr"}), "Profile: ");
  const Words lines = split(outcome.out, '\n');
  require(lines.size() == 3, "the output is not that of three JVMs: ", outcome.out);
  for (const std::string& line : lines) {
    require_mention("a JVM's own options", line, "has its own");
    require_mention("the heading", heading, text(number_after(line, "pid ")));
  }
}

void without_a_jvm(Lab& lab) {
  const auto status_of = [&](const std::string& script) {
    const Outcome outcome = lab.run_command(run_script(lab, script));
    require_mention("the message", outcome.err, "No JVM ran");
    return outcome.status;
  };
  require(status_of("true") == kRunFailed, "a run without a profile succeeded");
  require(status_of("exit 5") == 5 && status_of("kill -KILL $$") == 128 + SIGKILL,
          "the status was not passed on");
  require(lab.run({lab.command(), "run", "./missing", "-x"}).status == 127, "a missing command is not 127");
  require(lab.run({lab.command(), "run", "-f", "missing/a.jfr", "touch", "ran"}).status == kRunFailed &&
              !exists(lab.path("ran")),
          "the command ran, although its profile could not be written");
  require(!exists(lab.path("run.jfr")), "there is a profile of nothing");
}

void terminated(Lab& lab) {
  Process& run = lab.spawn(run_script(lab, "launched 200 up"));
  wait_until("the JVM", [&] { return exists(lab.path("up")); });
  run.signal(SIGTERM);
  const Outcome outcome = run.wait();
  require(outcome.status == 128 + SIGTERM, "the status is ", outcome.status, ": ", outcome.err);
  require_near("milliseconds burnt", millis_burnt(lab), 200, 60);
}

void killed_and_outliving(Lab& lab) {
  const Outcome outcome =
      lab.run_command(run_script(lab,
                                 "launched 0 doomed >killed & doomed=$!; launched 200 daemon >stays 2>&1 & "
                                 "for i in $(seq 2000); do [ -e doomed ] && [ -e daemon ] && break; sleep "
                                 "0.05; done; kill -KILL $doomed; wait $doomed; true"));
  const std::string daemon = text(number_after(read_file(lab.path("stays")), "pid "));
  const Outcome status = lab.run({lab.command(), "status", daemon});
  remove_path(lab.path("daemon"));
  require(outcome.status == 0, "the status is ", outcome.status, ": ", outcome.err);
  require_mention("the daemon's status", status.all(), "not active");
  require_mention("the warnings", lab.belay({"convert", "run.jfr"}),
                  text("pid ", number_after(read_file(lab.path("killed")), "pid "), " was killed"));
  require_near("milliseconds burnt", millis_burnt(lab), 200, 60);
}

const Scenario kRun{
    "run",
    "belay run merges each JVM of a command, however it ends, and passes on signals and the status.",
    {{"several-jvms", several_jvms},
     {"without-a-jvm", without_a_jvm},
     {"terminated", terminated},
     {"killed-and-outliving", killed_and_outliving}}};

}  // namespace
}  // namespace belay::stress
