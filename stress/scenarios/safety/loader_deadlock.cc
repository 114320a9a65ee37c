#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

Launch under_locking_malloc(const Lab& lab) {
  return {.environment = {"LD_PRELOAD=" + lab.asset("locking_malloc.so")}};
}

// Every tenth attach comes from a new path, so that loading is tried as well as starting.
void attach_repeatedly(Lab& lab, Jvm& jvm) {
  const int attaches = lab.size(40, 200);
  jvm.require_cpu_profile();
  jvm.call("Cpu.simmer");
  for (int i = 0; i < attaches; i += 2) {
    if (i % 10 == 0 && lab.is_belay()) jvm.use_command(lab.install(text("copy-", i), lab.library()).command);
    jvm.belay(Words{"start", "-e", "cpu", "-i", "1ms", "--nativemem", "16k", "--nativelock", "0", "--nostop",
                    "--begin", "SafepointSynchronize::begin", "--end", "SafepointSynchronize::end"} +
              (i % 10 == 0 && lab.is_belay() ? Words{"--trace", "Cpu.burn*"} : Words{}) +
              (lab.is_belay() ? counter_flags() : Words{}));
    jvm.belay({"stop", "-o", "collapsed"});
  }
  lab.note(text(attaches, " attaches"));
}

void tcmalloc(Lab& lab) {
  Jvm& jvm = lab.launch({.environment = {"LD_PRELOAD=" + find_system_library("libtcmalloc.so.4")}});
  jvm.call("Neighbour.growNativeHeap");
  attach_repeatedly(lab, jvm);
}

void as_reported(Lab& lab) {
  Launch launch = under_locking_malloc(lab);
  launch.prefix = {system_loader()};
  Jvm& jvm = lab.launch(launch);
  jvm.call("Cpu.simmer");
  Profile(jvm.belay({"collect", "-d", "1s", "-i", "4ms", "-o", "collapsed"})).require_samples("Cpu.burn", 5);
}

// It sleeps thousands of times a second, so on however busy a machine its status changes unless it is stuck.
bool steady_thread_is_stuck(const Jvm& jvm) {
  for (const std::string& task : files_in(jvm.proc("task"))) {
    const std::string status = read_if_present(task + "/status");
    if (!contains(status, "steady-malloc")) continue;
    sleep_for(1);
    const std::string later = read_file(task + "/status");
    return contains(later, "(sleeping)") &&
           line_with(later, "voluntary_ctxt_switches") == line_with(status, "voluntary_ctxt_switches");
  }
  fail("the shim's thread is missing");
}

void naive_agent(Lab& lab) {
  Jvm& jvm = lab.launch(under_locking_malloc(lab));
  require(!steady_thread_is_stuck(jvm), "the shim hangs with no agent");
  Process& jcmd = lab.spawn(
      {.words = {lab.jdk().home + "/bin/jcmd", jvm.pid(), "JVMTI.agent_load", lab.asset("naive_agent.so")}});
  wait_until("the naive agent's deadlock", [&] { return steady_thread_is_stuck(jvm) || !jcmd.running(); });
  require(jcmd.running(), "the shim did not hang the naive agent, so the other cases prove nothing");
  jvm.kill();
}

const Scenario kLoaderDeadlock{
    "loader-deadlock",
    "Attaches beside an allocator that takes the loader's lock under its own, which hangs a naive agent.",
    {{"locking-malloc", [](Lab& lab) { attach_repeatedly(lab, lab.launch(under_locking_malloc(lab))); }},
     {"tcmalloc", tcmalloc},
     // The only case that can run under a sanitizer, whose own allocator takes that place.
     {"default-malloc", [](Lab& lab) { attach_repeatedly(lab, lab.launch()); }},
     {"as-reported", as_reported, Jdks::kOne, 11},
     {"naive-agent", naive_agent, Jdks::kOne, 11}}};

}  // namespace
}  // namespace belay::stress
