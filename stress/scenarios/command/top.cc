#include <algorithm>
#include <csignal>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

size_t screens_in(const std::string& output) {
  return std::ranges::count_if(split(output, '\n'),
                               [](const std::string& line) { return line.starts_with("Profile: "); });
}

Process& start_top(Lab& lab, Jvm& jvm) {
  lab.only_for_belay();
  Process& top = lab.spawn({.words = {lab.command(), "top", "-i", "2ms", jvm.pid()}});
  wait_until("top's session", [&] { return jvm.profiling(); });
  return top;
}

// Four screens outlast the lease, unless each renews it.
void screens(Lab& lab) {
  Jvm& jvm = lab.launch();
  Process& top = start_top(lab, jvm);
  jvm.call("Split.run", 2);
  const size_t wanted = std::max<size_t>(screens_in(top.so_far().out) + 2, 4);
  wait_until("top's screens", [&] { return screens_in(top.so_far().out) >= wanted || !top.running(); });
  top.signal(SIGINT);
  const Outcome shown = top.wait();
  require(shown.status == 0 && screens_in(shown.out) >= wanted, "top ended with ", shown.status, ": ",
          shown.err);
  require_mention("the screens", shown.out, "Cpu.churn");
  require(!contains(shown.out.substr(shown.out.rfind("Profile: ")), "Cpu.churn"),
          "the last screen shows old samples");
  require(!jvm.profiling(), "the session outlived top");
}

void endings(Lab& lab) {
  Jvm& jvm = lab.launch();
  start_top(lab, jvm).kill();
  wait_until("the session to end with its killed client", [&] { return !jvm.profiling(); });

  Process& stopped = start_top(lab, jvm);
  jvm.belay({"stop"});
  require_mention("top's error", stopped.wait().err, "stopped by");

  Process& suspended = start_top(lab, jvm);
  suspended.signal(SIGSTOP);
  wait_until("the session to end without its suspended client", [&] { return !jvm.profiling(); });
  suspended.signal(SIGCONT);
  require_mention("top's error", suspended.wait().err, "was suspended");

  Process& outliving = start_top(lab, jvm);
  jvm.exit();
  const Outcome last = outliving.wait();
  require(last.status == 0 && screens_in(last.out) >= 1, "after the JVM's exit, top said ", last.all());
}

void terminal(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch();
  jvm.call("Cpu.simmer");
  // The key waits until the first screen has been drawn.
  const std::string top = shell_line({lab.command(), "top", jvm.pid()});
  const std::string shown = lab.output_of(
      {"sh", "-c",
       R"(: >drawn; (until grep -q 'cpu: ' drawn; do sleep 0.1; done; printf q) | "$0" -qfec "$1" drawn)",
       find_program("script"), top});
  require_mention("the terminal", shown, "Cpu.");
  require(shown.ends_with("\033[?1049l"), "top did not give the terminal back");
  require(!jvm.profiling(), "the session outlived top");
}

const Scenario kTop{"top",
                    "Each screen of the live view covers its own interval, and its session ends with it.",
                    {{"screens", screens}, {"endings", endings}, {"terminal", terminal}}};

}  // namespace
}  // namespace belay::stress
