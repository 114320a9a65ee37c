#include <csignal>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

Command plain_program(Lab& lab, const Words& steps, const std::string& preloaded_options = "") {
  lab.only_for_belay();
  lab.skip_under_sanitizer("the program has no sanitizer's runtime");
  const std::string& library = lab.library();
  copy_path(lab.asset("plain"), lab.path("plain"));
  Command command{.words = Words{lab.path("plain")} + steps,
                  .environment = {"PLAIN_LIBRARY=" + library},
                  .prepare = drop_privileges};
  if (!preloaded_options.empty())
    command.environment = {"LD_PRELOAD=" + library, "ASPROF_COMMAND=" + preloaded_options};
  return command;
}

Outcome require_exit(Lab& lab, const Command& command, int status) {
  Outcome outcome = lab.run_command(command);
  require(outcome.status == status, "the status is ", outcome.status, ": ", outcome.all());
  return outcome;
}

Profile weights_in(Lab& lab, const std::string& file, const std::string& event) {
  return Profile(lab.belay({"convert", "-e", event, "-t", "--total", "-o", "collapsed", file}));
}

// The program spins by its threads' own clocks.
void require_plain_work(const Profile& cpu, int times = 1) {
  require_near("ms in main's work", cpu.under("main").count("plain_spin") / 1e6, 600 * times, 30 * times);
  require_near("ms in the helper", cpu.count("plain_thread") / 1e6, 400 * times, 20 * times);
}

void preloaded_plain(Lab& lab) {
  const Outcome outcome =
      require_exit(lab,
                   plain_program(lab, {"sigwait", "work", "fork", "sleep", "leak", "fail"},
                                 "start,cpu=1ms,wall=10ms,alloc,nativemem,leak,file=a.jfr"),
                   7);
  require(outcome.err.empty() && !contains(outcome.out, "interrupted"), "it was disturbed: ", outcome.all());
  require_near("the signal that it waited for", number_after(outcome.out, "signal "), SIGTERM, 0);
  const Profile cpu = weights_in(lab, "a.jfr", "cpu");
  require_plain_work(cpu);
  require_near("the helper's share of its function", cpu.under("plain_thread").percent("[helper tid="), 100,
               0);
  const double slept = number_after(outcome.out, "slept ") * 1e3;
  require_near("ns asleep", weights_in(lab, "a.jfr", "wall").count("plain_sleep"), slept, slept / 20);
  require_near("MB leaked", weights_in(lab, "a.jfr", "leak").count("plain_leak") / (1 << 20), 128, 1);
  require_mention("the summary", lab.belay({"convert", "a.jfr"}), "alloc needs a JVM");
}

void plain_by_api(Lab& lab) {
  const Outcome outcome = require_exit(
      lab,
      plain_program(lab, {"@start,event=lock", "@start,cpu=1ms,quiet", "work", "@stop,total,file=a.collapsed",
                          "@start,cpu=1ms,total,file=b.collapsed", "work"}),
      0);
  require_mention("the answer", outcome.out, "refused: The event lock needs a JVM");
  for (const char* file : {"a.collapsed", "b.collapsed"})
    require_plain_work(Profile(read_file(lab.path(file))));
}

void plain_takes_descriptors(Lab& lab) {
  for (const std::string file : {"a.jfr", "a.html"}) {
    require_exit(lab, plain_program(lab, {"descriptors", "work"}, "start,cpu=1ms,file=" + file), 0);
    require(read_file(lab.path("own.txt")) == "mine", "the program's own file was written to");
    require_plain_work(Profile(lab.belay({"convert", "--total", "-o", "collapsed", file})));
  }
}

// As a daemon does, at once. The profiler must not be in the midst of a file then.
void plain_takes_descriptors_first(Lab& lab) {
  for (int run = 0; run < lab.size(20, 200); ++run) {
    const std::string file = run % 2 == 0 ? "a.jfr" : "a.collapsed";
    const Outcome outcome = require_exit(
        lab, plain_program(lab, {"descriptors", "nap", "check"}, "start,cpu=1ms,file=" + file), 0);
    require(outcome.out.empty(), outcome.out);
    require(read_file(lab.path("own.txt")) == "mine", "the program's own file was written to");
  }
}

void plain_takes_counters(Lab& lab) {
  skip_without_perf_events();
  const Outcome outcome = require_exit(
      lab, plain_program(lab, {"@start,event=page-faults", "descriptors", "@stop,collapsed", "check"}), 0);
  require(outcome.out.empty(), outcome.out);
}

void plain_ends_badly(Lab& lab) {
  require_exit(lab, plain_program(lab, {"crash"}, "start,file=a.jfr"), 128 + SIGSEGV);
  require_exit(lab, plain_program(lab, {"work", "exit-in-malloc"}, "start,cpu=1ms,total,file=a.collapsed"),
               3);
  require_plain_work(Profile(read_file(lab.path("a.collapsed"))));
}

void plain_main_leaves(Lab& lab) {
  require_exit(lab, plain_program(lab, {"leave"}, "start,cpu=1ms,total,file=a.collapsed"), 0);
  require_near("ms in the helper", Profile(read_file(lab.path("a.collapsed"))).count("plain_thread") / 1e6,
               400, 20);
}

void preloaded_java(Lab& lab) {
  Command command = plain_program(lab, {}, "start,cpu=1ms,file=a.jfr");
  command.words = {lab.jdk().home + "/bin/java", "-cp", lab.asset("workloads.jar"), "Launched", "200"};
  command.prepare = nullptr;
  require_exit(lab, command, 0);
  require_near("ms burnt", weights_in(lab, "a.jfr", "cpu").count("Cpu.burn") / 1e6, 200, 60);
}

void plain_through_run(Lab& lab) {
  Command command = plain_program(lab, {});
  command.prepare = nullptr;
  const std::string java =
      shell_line({lab.jdk().home + "/bin/java", "-cp", lab.asset("workloads.jar"), "Launched", "200"});
  const std::string script =
      text("exec 3>three 4>four; ./plain work; ", java, "; echo 3 >&3; exec ./plain work fail");
  command.words = {lab.command(), "run", "--native", "-i", "1ms", "-f", "run.jfr", "--", "sh", "-c", script};
  require_exit(lab, command, 7);
  require(read_file(lab.path("three")) == "3\n" && read_file(lab.path("four")).empty(),
          "the script's files were written to");
  const Profile cpu = weights_in(lab, "run.jfr", "cpu");
  require_plain_work(cpu, 2);
  require_near("ms burnt", cpu.count("Cpu.burn") / 1e6, 200, 60);
}

const Scenario kNoJvm{"no-jvm",
                      "A program with no JVM is profiled, and keeps its signals, descriptors and exit.",
                      {{"preloaded", preloaded_plain},
                       {"c-api", plain_by_api},
                       {"descriptors", plain_takes_descriptors},
                       {"descriptors-first", plain_takes_descriptors_first},
                       {"counters", plain_takes_counters},
                       {"bad-ends", plain_ends_badly},
                       {"main-leaves", plain_main_leaves},
                       {"java", preloaded_java},
                       {"run", plain_through_run}}};

}  // namespace
}  // namespace belay::stress
