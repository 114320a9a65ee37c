#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

Jvm& launch_with_file_and_blackbox(Lab& lab) {
  lab.only_for_belay();
  lab.skip_under_sanitizer("its runtime does not survive a fork among threads");
  const std::string options =
      text("start,event=cpu,interval=1ms,wall=10ms,lock=0,file=", lab.path("forks.jfr"),
           ",blackbox=", make_directory(lab.path("box")));
  Jvm& jvm = lab.launch({.flags = {lab.agentpath(options)}, .prepare = drop_privileges});
  jvm.call("Locks.background");
  return jvm;
}

void require_whole_recording(Lab& lab, Jvm& jvm) {
  jvm.call("Cpu.burn", 200);
  jvm.belay({"stop"});
  lab.jfr_summary(lab.path("forks.jfr"));
  const Profile saved(lab.belay({"convert", "-e", "cpu", "-o", "collapsed", lab.path("forks.jfr")}));
  saved.require_samples("Cpu.burn", 150);
  require_near("samples of a child", saved.count("spin_in_child"), 0, 0);
}

void working_child(Lab& lab) {
  Jvm& jvm = launch_with_file_and_blackbox(lab);
  for (int i = 0; i < lab.size(10, 200); ++i) {
    require_near("the child's wait status", number(jvm.call("Neighbour.forkAndSpin", 20)), 0, 0);
  }
  require_whole_recording(lab, jvm);
}

void exec(Lab& lab) {
  Jvm& jvm = launch_with_file_and_blackbox(lab);
  require_near("the child's wait status", number(jvm.call("Neighbour.forkAndListFiles")), 0, 0);
  require_mention("the child's descriptors", jvm.output(), "1 -> ");
  for (const char* ours : {"forks.jfr", ".blackbox", "perf_event", "eventfd"}) {
    require(!contains(jvm.output(), ours), "a program inherited ", ours, ":\n", jvm.output());
  }
  require_whole_recording(lab, jvm);
}

// The child shares the recording's descriptor, and with it the mark that the file is in use.
void lingering_child(Lab& lab) {
  Jvm& jvm = launch_with_file_and_blackbox(lab);
  jvm.call("Neighbour.forkAndLinger");
  require_whole_recording(lab, jvm);
  jvm.belay({"start", "-f", lab.path("forks.jfr")});
  require(!exists(lab.path("forks.1.jfr")), "a finished recording still counted as in use");
}

const Scenario kForks{
    "forks",
    "A forked child runs unharmed, inherits nothing past exec, and leaves the recording whole.",
    {{"working-child", working_child}, {"exec", exec}, {"lingering-child", lingering_child}}};

}  // namespace
}  // namespace belay::stress
