#include <sys/stat.h>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

constexpr int kIntervalMs = 10;

// Kills the JVM in mid-stride, and returns how many milliseconds of CPU it had certainly spent in Cpu.burn.
double work_and_die(Lab& lab, Jvm& jvm, int longest_ms) {
  const auto millis = static_cast<double>(lab.random(longest_ms));
  jvm.call("Cpu.burn", millis);
  jvm.send("Cpu.burn", 60'000);
  sleep_for(static_cast<double>(lab.random(20'000)) / 1e6);
  jvm.kill();
  return millis;
}

// Shortness is in the CPU time of one busy thread, which is wall time on an idle machine.
void recording(Lab& lab) {
  const int kills = lab.size(5, lab.jdk().version == 17 ? 100 : 10);
  int unreadable = 0;
  double shortest = 0;
  for (int i = 0; i < kills; ++i) {
    const std::string file = lab.path(text("killed-", i, ".jfr"));
    Jvm& jvm = lab.launch({.flags = {lab.agentpath("start,event=cpu,alloc=64k,lock=0,file=" + file)}});
    jvm.call("Allocate.background");
    const double worked = work_and_die(lab, jvm, 3000);
    if (lab.run(lab.jfr_tool() + Words{"summary", file}).status != 0) ++unreadable;
    require(unreadable <= kills / 100, "unreadable output: `jfr summary` refuses ", file);
    if (!lab.is_belay()) continue;
    const Profile saved(lab.belay({"convert", "-e", "cpu", "-o", "collapsed", file}));
    const double missing = worked - (saved.count("Cpu.burn") * kIntervalMs);
    require_at_most("milliseconds missing from " + file, missing, 1000);
    if (missing > shortest) shortest = missing;
  }
  lab.note(text(kills, " kills, ", unreadable, " unreadable, at most ", shortest, " ms short"));
}

// With no threshold every park is a sample, so the number committed is known without asking the profiler.
void blackbox(Lab& lab) {
  lab.only_for_belay();
  const int kills = lab.size(3, lab.jdk().version == 17 ? 100 : 10);
  for (int i = 0; i < kills; ++i) {
    const std::string box = make_directory(lab.path(text("box-", i)));
    Jvm& jvm = lab.launch({.flags = {lab.agentpath("start,event=cpu,lock=0,blackbox=" + box)}});
    jvm.call("Cpu.simmer");
    const double parks = jvm.park(1 + lab.random(1500));
    jvm.kill();
    const Profile saved(lab.belay({"recover", "-e", "lock", "-o", "collapsed", box}));
    require_at_least("parks recovered from " + box, saved.count("Locks.timeOutFor"), parks);
    remove_path(box);
  }
  lab.note(text(kills, " kills"));
}

void clean_stop(Lab& lab) {
  lab.only_for_belay();
  const std::string box = make_directory(lab.path("box"));
  Jvm& jvm = lab.launch();
  jvm.belay({"start", "-e", "cpu", "--blackbox", box});
  require(!files_in(box).empty(), "there is no blackbox file");
  for (const std::string& file : files_in(box)) {
    struct stat status{};
    require(stat(file.c_str(), &status) == 0 && (status.st_mode & 077) == 0, file, " is not private");
  }
  jvm.call("Cpu.burn", 300);
  jvm.stop().require_samples("Cpu.burn", 15);
  require(files_in(box).empty(), "a clean stop left ", join(files_in(box), " "));
}

const Scenario kKilledJvm{
    "killed-jvm",
    "After kill -9, a JFR file opens and is at most a second short, and a blackbox misses nothing.",
    {{"recording", recording}, {"blackbox", blackbox}, {"clean-stop", clean_stop}}};

}  // namespace
}  // namespace belay::stress
