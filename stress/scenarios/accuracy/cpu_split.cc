#include <sys/ptrace.h>
#include <sys/wait.h>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

constexpr int kRounds = 15;  // Of 100 ms.

void require_split(Lab& lab, const Profile& profile, std::string_view root, double least,
                   const std::string& measured) {
  const Words truth = stress::split(measured, ' ');
  profile.require_samples(root, least);
  const Profile split = profile.under(root);
  lab.note(text(split.percent(".sixty"), "/", split.percent(".thirty"), "/", split.percent(".ten"), " of ",
                split.total()));
  require_near("sixty's share", split.percent(".sixty"), number(truth.at(0)), 3);
  require_near("thirty's share", split.percent(".thirty"), number(truth.at(1)), 3);
  require_near("ten's share", split.percent(".ten"), number(truth.at(2)), 3);
}

// The shares are of all the thread's samples, so that a broken stack counts against them.
void split_by_attach(Lab& lab, const Words& flags) {
  Jvm& jvm = lab.launch({.flags = flags});
  jvm.call("Split.run", 2);  // Compiles the hot code before the profiler arrives.
  jvm.belay({"start", "-e", "cpu", "-i", "1ms", "-t"});
  const std::string measured = jvm.call("Split.run", kRounds);
  require_split(lab, jvm.stop({"-t"}), "[split tid=", kRounds * 20, measured);
}

void split_by_agentpath(Lab& lab) {
  const std::string file = lab.path("cpu.collapsed");
  Jvm& jvm = lab.launch({.flags = {lab.agentpath("start,event=cpu,interval=1ms,threads,file=" + file)}});
  jvm.call("Cpu.burn", 1);
  const std::string measured = jvm.call("Split.run", kRounds);
  jvm.finish();
  require_split(lab, Profile(read_file(file)), "[split tid=", kRounds * 20, measured);
}

// Here each sample is an independent draw: with 6,000 of them, 3 points are 4.7 standard deviations.
void split_inlined(Lab& lab) {
  skip_without_perf_events();
  Jvm& jvm = lab.launch({.flags = {lab.agentpath("start,event=cpu-clock,interval=250us")}});
  jvm.call("Split.runInlined", 500);
  jvm.stop();
  jvm.belay({"start", "-e", "cpu-clock", "-i", "250us"});
  jvm.call("Split.runInlined", 2500);
  const Profile profile = jvm.stop();
  require_split(lab, profile, "Split.runInlined", 6000, "60 30 10");
  require_near("samples that claim to have no position", profile.count("[anywhere in compiled Split"), 0, 0);
}

// At a fixed period, every sample would find the thread at the same point of its round. Neighbouring samples
// are still alike, so with 4,000 of them 6 points are 4.7 standard deviations.
void split_in_step(Lab& lab) {
  skip_without_perf_events();
  Jvm& jvm = lab.launch({.prepare = drop_privileges, .default_heap = true});
  jvm.call("Split.runInStep", 200);
  jvm.belay({"start", "-e", "cpu-clock", "-i", "1ms"});
  jvm.call("Split.runInStep", 4000);
  const Profile split = jvm.stop().under("Split.runInStep");
  lab.note(text(split.percent(".sixty"), "/", split.percent(".thirty"), "/", split.percent(".ten")));
  for (const auto& [name, share] : {std::pair{".sixty", 60}, {".thirty", 30}, {".ten", 10}})
    require_near(name, split.percent(name), share, 6);
}

// The compilers keep no positions before the attach. All the time is in churn, which they have inlined.
void split_compiled_earlier(Lab& lab) {
  lab.only_for_belay();
  const std::string file = lab.path("cpu.jfr");
  Jvm& jvm = lab.launch({.prepare = drop_privileges, .default_heap = true});
  jvm.call("Split.keepRunningInlined");
  jvm.belay({"start", "-i", "1ms", "-f", file});
  jvm.call("Split.awaitInlined", 300);
  const Profile profile = jvm.stop().under("keepRunningInlined");
  profile.require_samples("[anywhere in compiled Split", 30);
  double explained = 0;
  for (const Stack& stack : profile.stacks()) {
    const std::string& leaf = stack.frames.back();
    if (leaf == "Cpu.churn" || leaf.starts_with("[anywhere in compiled ")) explained += stack.count;
  }
  require_at_least("percent that end in churn, or say why not", 100 * explained / profile.total(), 90);
  const std::string summary = lab.belay({"convert", file});
  require_mention("the summary", summary, "(anywhere in compiled Split");
  if (lab.jdk().version >= 23)
    require_mention("its list", line_with(summary, "(anywhere"), "Split$Inlined.ten");
  require_mention("the JSON", lab.belay({"convert", "-o", "json", file}), R"("compiled_unit":"anywhere in)");
}

// A worker that reads symbols, or writes a profile, is as good as stopped.
void split_without_worker(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch({.prepare = drop_privileges, .default_heap = true});
  jvm.call("Split.run", 1);
  jvm.belay({"start", "-i", "1ms", "-t"});
  const auto worker = static_cast<pid_t>(number(split(jvm.worker_task(), '/').back()));
  if (ptrace(PTRACE_SEIZE, worker, nullptr, nullptr) != 0) skip("ptrace is not allowed here");
  ptrace(PTRACE_INTERRUPT, worker, nullptr, nullptr);
  require(waitpid(worker, nullptr, __WALL) == worker, "the worker did not stop");
  jvm.send("Split.runLongRound");
  sleep_for(0.6);
  ptrace(PTRACE_DETACH, worker, nullptr, nullptr);
  jvm.receive();
  const Profile thread = jvm.stop({"-t"}).under("[split tid=");
  require_near("milliseconds with a stack", thread.count("Cpu.burn"), 1200, 60);
}

const Scenario kCpuSplit{"cpu-split",
                         "A known 60/30/10 split of CPU time reads within 3 points.",
                         {{"attach", [](Lab& lab) { split_by_attach(lab, {}); }, Jdks::kEvery},
                          {"agentpath", split_by_agentpath, Jdks::kEvery},
                          {"inlined", split_inlined},
                          {"in-step", split_in_step},
                          {"compiled-earlier", split_compiled_earlier, Jdks::kEvery},
                          {"without-worker", split_without_worker},
                          {"interpreter", [](Lab& lab) { split_by_attach(lab, {"-Xint"}); }},
                          {"c1", [](Lab& lab) { split_by_attach(lab, {"-XX:TieredStopAtLevel=1"}); }},
                          {"serial", [](Lab& lab) { split_by_attach(lab, {"-XX:+UseSerialGC"}); }},
                          {"parallel", [](Lab& lab) { split_by_attach(lab, {"-XX:+UseParallelGC"}); }},
                          {"g1", [](Lab& lab) { split_by_attach(lab, {"-XX:+UseG1GC"}); }},
                          {"zgc", [](Lab& lab) { split_by_attach(lab, {"-XX:+UseZGC"}); }, Jdks::kOne, 17}}};

}  // namespace
}  // namespace belay::stress
