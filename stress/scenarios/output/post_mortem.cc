#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

// In the form "2026-03-04 14:05:30.2+01:00".
double seconds_since_epoch(Lab& lab, const std::string& line) {
  const size_t from = line.find(" at ") + 4;
  return number(
      lab.output_of({"date", "+%s.%N", "-d", line.substr(from, line.find_first_of(",\n", from) - from)}));
}

void require_post_mortem(Lab& lab, const std::string& summary, const std::string& pid, double killed_at) {
  require(summary.starts_with(text("The JVM (pid ", pid, ") died at ")),
          "the summary does not lead with the death: ", summary);
  require_near("the time of death", seconds_since_epoch(lab, summary), killed_at - 0.5, 0.6);
  const std::string last = summary.substr(0, summary.find("Profile: "));
  require_mention("who ran", line_with(last, " ran "), "[boiling tid=");
  require_mention("who allocated", line_with(last, " allocated "), "[allocating tid=");
  require_mention("who waited", line_with(last, " waited "), "Locks.enter (Locks$Door)");
  require_mention("what was live", line_with(last, " was live "), "long[]  Allocate.kept");
  require_near("live megabytes", number_after(last, "was live "), 60, 15);
  // What earlier work allocated can rightly be live.
  const std::string deeds = last.substr(0, last.find(" was live "));
  for (const char* earlier : {"Split.", "[split tid=", "Allocate.kept"})
    require(!contains(deeds, earlier), "earlier work is among the last seconds: ", last);
}

// The objects are older than the last file, the wait never ends, and some work has long been over.
void killed(Lab& lab) {
  lab.only_for_belay();
  const std::string folder = make_directory(lab.path("files"));
  const std::string boxes = make_directory(lab.path("boxes"));
  Jvm& jvm = lab.launch({.prepare = drop_privileges, .default_heap = true});
  jvm.belay({"start", "-e", "cpu,alloc,lock", "--live", "--alloc", "128k", "--loop", "3s", "--blackbox",
             boxes, "-f", folder + "/%n.jfr"});
  jvm.call("Allocate.keep", 60);
  jvm.call("Split.run", 1);
  jvm.call("Stage.collectGarbage");
  for (const char* work : {"Locks.beginEarlyWait", "Cpu.boil", "Allocate.background"}) jvm.call(work);
  sleep_for(5.5);
  for (const Words& asked : {Words{"convert", folder}, Words{"recover", boxes}})
    require(!contains(lab.belay(asked), "The JVM (pid"), asked[0], " takes a running JVM for dead");
  const size_t files = files_in(folder).size();
  wait_until("the next period", [&] { return files_in(folder).size() > files; });
  // A blackbox holds one period, so nothing slow may come between this and the kill.
  sleep_for(2.5);

  const double killed_at = number(lab.output_of({"date", "+%s.%N"}));
  jvm.kill();
  require_post_mortem(lab, lab.belay({"convert", folder}), jvm.pid(), killed_at);
  require_post_mortem(lab, lab.belay({"recover", boxes}), jvm.pid(), killed_at);
  require(!contains(lab.belay({"convert", files_in(folder).front()}), "The JVM (pid"),
          "a closed file tells of a death");
}

// The thread that worked has no sample in the file that was left open, and another JVM shares the folder.
void after_rotation(Lab& lab) {
  lab.only_for_belay();
  const std::string folder = make_directory(lab.path("files"));
  Jvm& other = lab.launch();
  other.belay({"start", "-e", "cpu", "-f", folder + "/other.jfr"});
  Jvm& jvm = lab.launch({.prepare = drop_privileges, .default_heap = true});
  jvm.belay({"start", "-e", "cpu", "--loop", "1s", "-f", folder + "/%n.jfr"});
  other.call("Cpu.burn", 200);
  jvm.call("Split.run", 3);
  const size_t files = files_in(folder).size();
  wait_until("the next period", [&] { return files_in(folder).size() > files; });
  sleep_for(0.5);
  jvm.kill();
  const std::string summary = lab.belay({"convert", folder});
  const std::string last = summary.substr(0, summary.find("Profile: "));
  require_mention("who ran", line_with(last, " ran "), "[split tid=");
  require_near("its milliseconds", number_after(last, " ran "), 300, 50);
  require(last.find("Cpu.churn") == last.rfind("Cpu.churn"), "the other JVM's work is among them: ", last);
}

// An idle JVM takes no samples, so they cannot tell when it ended.
void idle(Lab& lab) {
  lab.only_for_belay();
  for (const std::string verb : {"died", "exited"}) {
    const std::string boxes = make_directory(lab.path(verb));
    Jvm& jvm = lab.launch();
    jvm.belay({"start", "-e", "lock", "--blackbox", boxes});
    sleep_for(2);
    const double ended_at = number(lab.output_of({"date", "+%s.%N"}));
    verb == "died" ? jvm.kill() : jvm.exit();
    const std::string line = line_with(lab.belay({"recover", boxes}), text(") ", verb, " at "));
    require_near("the time of its end", seconds_since_epoch(lab, line.substr(0, line.size() - 1)), ended_at,
                 1);
  }
}

const Scenario kPostMortem{
    "post-mortem",
    "The summary of a dead JVM's recording or blackbox says when it died, and what it did last.",
    {{"killed", killed, Jdks::kOne, 11}, {"after-rotation", after_rotation}, {"idle", idle}}};

}  // namespace
}  // namespace belay::stress
