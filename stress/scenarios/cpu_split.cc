#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

constexpr int kRounds = 15;  // Of 100 ms.

void require_split(Lab& lab, const Profile& profile, std::string_view root, double least) {
  profile.require_samples(root, least);
  const Profile split = profile.under(root);
  lab.note(text(split.percent(".sixty"), "/", split.percent(".thirty"), "/", split.percent(".ten"), " of ",
                split.total()));
  require_near("sixty's share", split.percent(".sixty"), 60, 3);
  require_near("thirty's share", split.percent(".thirty"), 30, 3);
  require_near("ten's share", split.percent(".ten"), 10, 3);
}

// The shares are of all the thread's samples, so that a broken stack counts against them.
void split_by_attach(Lab& lab, const Words& flags) {
  Jvm& jvm = lab.launch({.flags = flags});
  jvm.call("Split.run", 2);  // Compiles the hot code before the profiler arrives.
  jvm.belay({"start", "-e", "cpu", "-i", "1ms", "-t"});
  jvm.call("Split.run", kRounds);
  require_split(lab, jvm.stop({"-t"}), "[split tid=", kRounds * 20);
}

void split_by_agentpath(Lab& lab) {
  const std::string file = lab.path("cpu.collapsed");
  Jvm& jvm = lab.launch({.flags = {lab.agentpath("start,event=cpu,interval=1ms,threads,file=" + file)}});
  jvm.call("Cpu.burn", 1);
  jvm.call("Split.run", kRounds);
  jvm.finish();
  require_split(lab, Profile(read_file(file)), "[split tid=", kRounds * 20);
}

// Here each sample is an independent draw: with 6,000 of them, 3 points are 4.7 standard deviations.
void split_inlined(Lab& lab) {
  skip_without_perf_events();
  Jvm& jvm = lab.launch({.flags = {lab.agentpath("start,event=cpu-clock,interval=250us")}});
  jvm.call("Split.runInlined", 500);
  jvm.stop();
  jvm.belay({"start", "-e", "cpu-clock", "-i", "250us"});
  jvm.call("Split.runInlined", 2500);
  require_split(lab, jvm.stop(), "Split.runInlined", 6000);
}

const Scenario kCpuSplit{"cpu-split",
                         "A known 60/30/10 split of CPU time reads within 3 points.",
                         {{"attach", [](Lab& lab) { split_by_attach(lab, {}); }, Jdks::kEvery},
                          {"agentpath", split_by_agentpath, Jdks::kEvery},
                          {"inlined", split_inlined},
                          {"interpreter", [](Lab& lab) { split_by_attach(lab, {"-Xint"}); }},
                          {"c1", [](Lab& lab) { split_by_attach(lab, {"-XX:TieredStopAtLevel=1"}); }},
                          {"serial", [](Lab& lab) { split_by_attach(lab, {"-XX:+UseSerialGC"}); }},
                          {"parallel", [](Lab& lab) { split_by_attach(lab, {"-XX:+UseParallelGC"}); }},
                          {"g1", [](Lab& lab) { split_by_attach(lab, {"-XX:+UseG1GC"}); }},
                          {"zgc", [](Lab& lab) { split_by_attach(lab, {"-XX:+UseZGC"}); }, Jdks::kOne, 17}}};

}  // namespace
}  // namespace belay::stress
