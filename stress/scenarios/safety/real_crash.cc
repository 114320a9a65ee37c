#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

void forbid_core_files() {
  const rlimit none{};
  setrlimit(RLIMIT_CORE, &none);
  drop_privileges();
}

// The JVM lingers after its report, as it does to dump a large heap.
Jvm& launch_doomed(Lab& lab) {
  lab.only_for_belay();
  lab.skip_under_sanitizer("it reports crashes itself");
  return lab.launch({.flags = {"-XX:OnError=sleep 1"}, .prepare = forbid_core_files});
}

void require_true_report(Lab& lab, Jvm& jvm) {
  const std::string file = lab.path(text("hs_err_", jvm.pid(), ".log"));
  const Outcome outcome = jvm.await_death();
  require(exists(file), "the JVM wrote no report, and ended with status ", outcome.status);
  const std::string report = read_file(file);
  remove_path(file);
  write_file(lab.path("expected-crash.log"), report);
  require_mention("the report's cause", report.substr(0, report.find("T H R E A D")), "crash_for_real");
  // "Also had an error" proves nothing: with no profiler, JDK 11 says it of a thread that meets a safepoint
  // poll.
  require(!mentions(outcome.all(), "[WARN]"), "the crash's output names the profiler: ", outcome.all());
}

void java_thread(Lab& lab) {
  const std::string file = lab.path("crash.jfr");
  Jvm& jvm = launch_doomed(lab);
  jvm.start_all_events({"-f", file});
  for (const char* workload : {"Allocate", "Locks"}) jvm.call(text(workload, ".background"));
  jvm.call("Cpu.burn", 300);
  jvm.send("Handlers.crash");
  require_true_report(lab, jvm);
  Profile(lab.belay({"convert", "-e", "cpu", "-o", "collapsed", file})).require_samples("Cpu.burn", 200);
  require_mention("the recording", lab.belay({"convert", file}), "The JVM crashed");
}

// The crash must not pass for a fault of the profiler's, and be contained.
void over_the_profiler(Lab& lab) {
  Jvm& jvm = launch_doomed(lab);
  jvm.belay({"start", "--alloc", "0"});
  jvm.call("Handlers.crashOverProfiler");
  jvm.send("Costs.allocate", 20'000'000);
  require(happens_within(30, [&] { return !jvm.process().running(); }), "the crash was swallowed");
  require_true_report(lab, jvm);
}

const Scenario kRealCrash{
    "real-crash",
    "When other code crashes the JVM, hs_err names that code, and the recording holds what led up to it.",
    {{"java-thread", java_thread, Jdks::kEvery}, {"over-the-profiler", over_the_profiler, Jdks::kOne, 11}}};

}  // namespace
}  // namespace belay::stress
