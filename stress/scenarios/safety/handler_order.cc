#include <algorithm>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

Jvm& launch(Lab& lab) { return lab.launch({.prepare = drop_privileges}); }

void require_all_handled(Jvm& jvm, int libraries) {
  require(jvm.call("Traps.fault", 3) == "6", "the JVM no longer handles its own faults");
  for (int which = 0; which < libraries; ++which) {
    require_near(text("calls of library ", which, "'s handler for one fault"),
                 number(jvm.call("Handlers.faultOnPurpose", which)), 1, 0);
  }
}

// Library 0 came first. Each in turn finds another in front, and so loses the handler that it used to call.
void stepping_in_front(Lab& lab) {
  Jvm& jvm = launch(lab);
  jvm.expect_losses();
  jvm.call("Handlers.stepInFront", 0);
  jvm.belay({"start", "-e", "cpu", "-i", "4ms"});
  int libraries = 1;
  for (const int which : {0, 0, 1, 1, 0, 1}) {
    libraries = std::max(libraries, which + 1);
    jvm.call("Handlers.stepInFront", which);
    require_all_handled(jvm, libraries);
    jvm.call("Cpu.burn", 250);
    require_all_handled(jvm, libraries);
  }
  jvm.stop().require_samples("Cpu.burn", 100);
  jvm.call("Handlers.stepInFront", 0);
  require_all_handled(jvm, libraries);
}

void restored(Lab& lab) {
  Jvm& jvm = launch(lab);
  jvm.expect_losses();
  jvm.call("Handlers.save");
  jvm.belay({"start", "-e", "alloc"});
  for (int round = 0; round < 3; ++round) {
    jvm.call("Handlers.restore");
    jvm.call("Bits.allocateEverywhere", 2000);
    sleep_for(0.3);
  }
  jvm.call("Allocate.split", 300);
  jvm.stop().require_samples("Allocate.split", 3);
}

void rival_sampler(Lab& lab) {
  Jvm& jvm = launch(lab);
  jvm.call("Handlers.stepInFront", 0);
  jvm.belay({"start", "--alloc", "1k", "--lock", "0"});
  jvm.call("Handlers.startSampler");
  jvm.call("Bits.allocateEverywhere", 1000);
  jvm.call("Locks.countParksFor", 1000);
  require_at_least("the rival's samples, if all of them returned", number(jvm.call("Handlers.stopSampler")),
                   500);
  jvm.stop({"-e", "lock"}).require_samples("Locks.timeOutFor", 100);
}

void leaving_by_longjmp(Lab& lab) {
  Jvm& jvm = launch(lab);
  jvm.call("Handlers.installJumper");
  jvm.belay({"start", "-e", "cpu"});
  require_near("signals left blocked", number(jvm.call("Handlers.jumpOutOfFault")), 0, 0);
}

// Such a handler lies in libjvm, as the one for crashes does.
void handled_by_java(Lab& lab) {
  Jvm& jvm = launch(lab);
  jvm.call("Handlers.handleInJava", "XFSZ");
  jvm.require_cpu_profile();
}

void reset_to_default(Lab& lab) {
  lab.only_for_belay();
  lab.skip_under_sanitizer("it has handlers of its own");
  Jvm& jvm = launch(lab);
  jvm.expect_losses();
  jvm.start_all_events();
  jvm.call("Cpu.boil");
  for (int round = 0; round < 3; ++round) {
    wait_until("the profiler to take a signal",
               [&] { return jvm.call("Handlers.resetProfilersSignals") != "0"; });
    jvm.call("Cpu.burn", 100);
  }
  sleep_for(0.3);
  jvm.call("Split.run", 3);
  jvm.stop().require_samples("Split.", 100);
}

const Scenario kHandlerOrder{"handler-order",
                             "Other libraries install, reinstall, restore and reset handlers in any order, "
                             "and each still gets its own.",
                             {{"stepping-in-front", stepping_in_front},
                              {"restored", restored, Jdks::kEvery},
                              {"rival-sampler", rival_sampler},
                              {"leaving-by-longjmp", leaving_by_longjmp},
                              {"handled-by-java", handled_by_java},
                              {"reset-to-default", reset_to_default}}};

}  // namespace
}  // namespace belay::stress
