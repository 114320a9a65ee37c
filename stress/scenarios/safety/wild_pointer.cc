#include <cstdio>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

void require_survival(Jvm& jvm, const std::string& place) {
  jvm.expect_contained_faults();
  wait_until("the planted fault", [&] { return jvm.metric("contained_faults_total") > 0; });
  jvm.call("Cpu.burn", 100);
  jvm.call("Locks.parks", 1, 1);
  require(jvm.call("Traps.fault", 5) == "10", "the JVM no longer handles its own faults");
  jvm.call("Stage.collectGarbage");
  require_mention("status", jvm.belay({"status"}), place);
}

void at_failpoint(Lab& lab, const std::string& failpoint, const Words& events, const std::string& place) {
  const Distribution faulty = lab.install("faulty", lab.library_variant("lab"));
  Jvm& jvm = lab.launch(
      {.environment = {text("BELAY_FAILPOINT=wild-pointer-in-", failpoint, ":", 20 + lab.random(10))}});
  jvm.use_command(faulty.command);
  jvm.call("Cpu.simmer");
  jvm.call("Locks.background");
  jvm.belay(Words{"start"} + events);
  require_survival(jvm, place);
}

void next_period(Lab& lab) {
  const Distribution faulty = lab.install("faulty", lab.library_variant("lab"));
  Jvm& jvm = lab.launch({.environment = {"BELAY_FAILPOINT=wild-pointer-in-capture:20"}});
  jvm.use_command(faulty.command);
  jvm.call("Cpu.simmer");
  jvm.belay({"start", "--loop", "1s", "-f", lab.path("%n.jfr")});
  jvm.expect_contained_faults();
  wait_until("the planted fault", [&] { return jvm.metric("contained_faults_total") > 0; });
  const double recorded = jvm.metric("samples_recorded_total");
  require(happens_within(20, [&] { return jvm.metric("samples_recorded_total") > recorded + 10; }),
          "the next period has no samples");
}

// The released library, with a heap that goes wrong wherever the library happens to be.
Jvm& launch_with_bad_heap(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch(
      {.environment = {"LD_PRELOAD=" + lab.asset("bad_heap.so"), "BAD_HEAP=" + lab.path("order")}});
  jvm.call("Cpu.simmer");
  jvm.call("Natives.load", lab.library());
  jvm.start_all_events({"--loop", "1s", "-f", lab.path("%n.jfr")});
  return jvm;
}

void give_order(Lab& lab, const std::string& order) {
  write_file(lab.path("draft"), order);
  std::rename(lab.path("draft").c_str(), lab.path("order").c_str());
}

void on_thread(Lab& lab, const std::string& thread, int calls, int trials) {
  for (int trial = 0; trial < trials; ++trial) {
    Jvm& jvm = launch_with_bad_heap(lab);
    give_order(lab, text(1 + lab.random(calls), " ", thread));
    // The command that meets the fault may fail.
    wait_until("the planted fault", [&] {
      if (thread == "java") jvm.call("Natives.tryExecute", "dump,collapsed");
      jvm.require_alive();
      return contains(jvm.try_belay({"status"}).all(), "after a");
    });
    remove_path(lab.path("order"));
    require_survival(jvm, "SIGSEGV in");
    jvm.finish();
  }
}

void worker_in_a_command(Lab& lab) {
  Jvm& jvm = launch_with_bad_heap(lab);
  jvm.belay({"stop"});
  give_order(lab, text(1 + lab.random(40), " Belay"));
  require(jvm.try_belay({"start"}).status != 0, "a start succeeded in spite of the fault");
  remove_path(lab.path("order"));
  require_survival(jvm, "SIGSEGV in the worker");
}

void heap_exhausted(Lab& lab) {
  Jvm& jvm = launch_with_bad_heap(lab);
  give_order(lab, "empty");
  const double began = now();
  require_mention("a command's answer", jvm.call("Natives.tryExecute", "dump,collapsed"),
                  "IllegalStateException");
  lab.note(text("answered in ", now() - began, " s"));
  remove_path(lab.path("order"));
  require_survival(jvm, "no memory");
}

const Words cpu_only = {"-e", "cpu", "-i", "1ms"};

const Scenario kWildPointer{
    "wild-pointer",
    "A wild pointer in the profiler's code, on any thread, leaves the JVM running, and `status` gives the "
    "reason.",
    {{"capture", [](Lab& lab) { at_failpoint(lab, "capture", cpu_only, "SIGSEGV in capture"); },
      Jdks::kEvery},
     {"next-period", next_period},
     {"handler", [](Lab& lab) { at_failpoint(lab, "source", cpu_only, "SIGSEGV in a source"); }},
     {"callback", [](Lab& lab) { at_failpoint(lab, "source", {"--lock", "10s"}, "SIGSEGV in a callback"); }},
     {"decoder", [](Lab& lab) { at_failpoint(lab, "worker", {"-e", "wall"}, "SIGSEGV in the worker"); }},
     {"worker", [](Lab& lab) { on_thread(lab, "Belay", 3000, lab.size(4, 60)); }},
     {"worker-in-a-command", worker_in_a_command},
     {"writer", [](Lab& lab) { on_thread(lab, "Belay writer", 8, lab.size(1, 10)); }},
     {"client", [](Lab& lab) { on_thread(lab, "Belay client", 40, lab.size(2, 20)); }},
     {"caller", [](Lab& lab) { on_thread(lab, "java", 30, lab.size(2, 20)); }},
     {"heap-exhausted", heap_exhausted}}};

}  // namespace
}  // namespace belay::stress
