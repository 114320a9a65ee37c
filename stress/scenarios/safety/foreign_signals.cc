#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

void require_delivery(Jvm& jvm) {
  require_near("signals that reached their owner", number(jvm.call("Neighbour.raiseSignals", 100)), 400, 0);
}

void earlier_owner(Lab& lab, const std::string& event) {
  Jvm& jvm = lab.launch();
  jvm.call("Neighbour.ownSignals");
  jvm.belay({"start", "-e", event, "-i", "4ms"});
  jvm.call("Cpu.burn", 300);
  require_delivery(jvm);
  jvm.stop().require_samples("Cpu.burn", 20);
  require_delivery(jvm);
  require_near("profiling signals that reached another handler", number(jvm.call("Neighbour.straySignals")),
               0, 0);
}

// The session in progress may lose its signal for a moment. The next must leave the new owner alone.
void later_owner(Lab& lab) {
  Jvm& jvm = lab.launch();
  jvm.start_all_events();
  jvm.expect_losses();
  jvm.call("Neighbour.ownSignals");
  jvm.call("Cpu.burn", 300);
  require_delivery(jvm);
  jvm.stop();
  const std::string strays = jvm.call("Neighbour.straySignals");
  jvm.require_cpu_profile();
  require_delivery(jvm);
  require(jvm.call("Neighbour.straySignals") == strays, "a new session's signals reached another handler");
}

void later_fault_handler(Lab& lab) {
  Jvm& jvm = lab.launch();
  jvm.belay({"start", "-e", "cpu", "-i", "1ms"});
  jvm.expect_losses();
  jvm.call("Neighbour.handleFaults");
  require(jvm.call("Traps.fault", 50) == "100", "the JVM no longer handles its own faults");
  if (lab.is_belay())
    wait_until("a report in status", [&] { return mentions(jvm.belay({"status"}), "handler"); });
  const double handled = number(jvm.call("Neighbour.handledFaults"));
  require(jvm.call("Traps.fault", 50) == "100", "the JVM no longer handles its own faults");
  require_at_least("faults that reached the later handler", number(jvm.call("Neighbour.handledFaults")),
                   handled + 50);
  jvm.call("Cpu.burn", 300);
  jvm.stop().require_samples("Cpu.burn", 30);
}

// A guarded read that failed while they stay blocked would kill the process.
void faults_blocked(Lab& lab) {
  const Distribution faulty = lab.install("faulty", lab.library_variant("lab"));
  Jvm& jvm =
      lab.launch({.environment = {text("BELAY_FAULTS=seed:", 1 + lab.random(1'000'000), ",failed-read:50")}});
  jvm.use_command(faulty.command);
  jvm.expect_losses();
  jvm.belay({"start", "-e", "cpu", "-i", "4ms", "--wall", "10ms"});
  jvm.call("Neighbour.spinWithFaultsBlocked", 600);
  jvm.belay({"stop"});
  require_at_least("samples", jvm.audit().recorded, 100);
  jvm.exit();

  Jvm& plain = lab.launch();
  plain.belay({"start", "-e", "cpu", "-i", "4ms"});
  plain.call("Neighbour.spinWithFaultsBlocked", 400);
  plain.stop().require_samples("Neighbour.spinWithFaultsBlocked", 70);
}

void flight_recorder(Lab& lab) {
  const std::string file = lab.path("jdk.jfr");
  Jvm& jvm =
      lab.launch({.flags = {"-XX:StartFlightRecording=settings=profile,dumponexit=true,filename=" + file}});
  jvm.start_all_events();
  jvm.call("Locks.background");
  jvm.call("Allocate.background");
  jvm.call("Cpu.burn", 1000);
  jvm.stop().require_samples("Cpu.burn", 150);
  jvm.finish();
  require_at_least("Flight Recorder's samples", jfr_events(lab.jfr_summary(file), {"jdk.ExecutionSample"}),
                   3);
  Profile(lab.belay({"convert", "-e", "cpu", "-o", "collapsed", file})).require_samples("Cpu.burn", 1);
}

const Scenario kForeignSignals{
    "foreign-signals",
    "Other owners of the profiling and fault signals keep getting theirs, and the JVM survives them.",
    {{"earlier-owner", [](Lab& lab) { earlier_owner(lab, "cpu"); }},
     {"earlier-owner-wall", [](Lab& lab) { earlier_owner(lab, "wall"); }},
     {"later-owner", later_owner},
     {"later-fault-handler", later_fault_handler},
     {"faults-blocked", faults_blocked},
     {"flight-recorder", flight_recorder, Jdks::kOne, 11}}};

}  // namespace
}  // namespace belay::stress
