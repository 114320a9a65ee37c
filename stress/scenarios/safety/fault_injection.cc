#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

// With faults injected a command may fail, but it must say why.
bool succeeds(Jvm& jvm, const Words& words, std::string& out) {
  const Outcome outcome = jvm.try_belay(words);
  require(outcome.status == 0 || contains(outcome.err, "[ERROR]"), shell_line(words), " ended with status ",
          outcome.status, " and no message");
  jvm.require_alive();
  out = outcome.out;
  return outcome.status == 0;
}

// `faults` is as in stress/faults/faults.h.
void inject(Lab& lab, std::string_view faults) {
  const Distribution faulty = lab.install("faulty", lab.library_variant("lab"));
  Jvm& jvm =
      lab.launch({.environment = {text("BELAY_FAULTS=seed:", 1 + lab.random(1'000'000), ",", faults)}});
  jvm.use_command(faulty.command);
  jvm.expect_losses();
  for (const char* workload : {"Allocate", "Locks", "ThreadChurn"}) jvm.call(text(workload, ".background"));
  const Words start = {"start", "-e",      "cpu",  "-i",     "1ms", "--wall",
                       "5ms",   "--alloc", "128k", "--lock", "0",   "--holders"};
  int refusals = 0;
  double recorded = 0;
  double dumped = 0;
  std::string out;
  for (int round = 0; round < lab.size(4, 200); ++round) {
    const bool started =
        succeeds(jvm, round % 2 == 0 ? start : start + Words{"-f", lab.path("faulty.jfr")}, out);
    refusals += started ? 0 : 1;
    jvm.call("ClassChurn.run", 1, 100, 12);
    if (succeeds(jvm, {"dump", "-o", "collapsed"}, out)) dumped += Profile(out).total();
    wait_until("the profiler to answer that it has stopped", [&] {
      succeeds(jvm, {"stop"}, out);
      return succeeds(jvm, {"status"}, out) && !contains(out, "is running");
    });
    wait_until("the metrics", [&] { return succeeds(jvm, {"metrics"}, out); });
    const Accounts accounts = jvm.audit(out);
    if (started) recorded += accounts.recorded;
  }
  lab.note(text(recorded, " samples, ", refusals, " starts refused"));
  require_at_least("samples recorded", recorded, 100);
  require_at_least("cpu samples dumped", dumped, 20);
  jvm.exit();
}

const Scenario kFaultInjection{
    "fault-injection",
    "With reads, memory, system calls and writes failing at random, commands may fail but nothing else does.",
    {{"failed-read", [](Lab& lab) { inject(lab, "failed-read:200"); }},
     {"garbled-read", [](Lab& lab) { inject(lab, "garbled-read:200"); }},
     {"pause", [](Lab& lab) { inject(lab, "pause:50"); }},
     {"exhausted-memory", [](Lab& lab) { inject(lab, "exhausted-memory:50"); }},
     {"failed-call", [](Lab& lab) { inject(lab, "failed-call:100"); }},
     {"short-write", [](Lab& lab) { inject(lab, "short-write:2"); }}}};

}  // namespace
}  // namespace belay::stress
