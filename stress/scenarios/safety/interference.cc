#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

void interference(Lab& lab) {
  Jvm& jvm = lab.launch();
  jvm.call("Neighbour.block", 10);
  jvm.belay({"start", "-e", "wall", "-i", "10ms"});
  const double interrupted = number(jvm.call("Neighbour.block", lab.duration(1.5, 20) * 1000));
  const Profile profile = jvm.stop();
  require(interrupted == 0, "interference: ", interrupted, " of 30 system calls returned EINTR");
  for (const char* call : {"Neighbour.poll", "Neighbour.epoll", "Neighbour.nanosleep"}) {
    profile.require_samples(call, 30);
  }
}

// As whoever runs the lab, since the danger is greatest where kernel frames are allowed.
void busy_calls(Lab& lab) {
  Jvm& jvm = lab.launch();
  jvm.belay({"start", "-e", "cpu", "-i", "1ms", "--wall", "10ms", "--alloc", "512k", "--lock", "0"});
  const int times = lab.size(40'000, 1'000'000);
  const double interrupted = number(jvm.call("Neighbour.callOften", times));
  require(interrupted == 0, "interference: ", interrupted, " of ", 2 * times, " system calls returned EINTR");
  jvm.stop().require_samples("Neighbour.callOften", 20);
}

void allow_256_descriptors() {
  const rlimit limit{.rlim_cur = 256, .rlim_max = 256};
  setrlimit(RLIMIT_NOFILE, &limit);
  drop_privileges();
}

// The profiler may have one file open for a moment, as it lists the threads.
void descriptors(Lab& lab) {
  constexpr int kLibraries = 20;
  const std::string plugins = make_directory(lab.path("plugins"));
  for (int i = 0; i < kLibraries; ++i) copy_path(lab.asset("plugin.so"), text(plugins, "/", i, ".so"));
  Jvm& jvm = lab.launch({.prepare = allow_256_descriptors});
  jvm.call("Idle.start", 100);
  jvm.call("Neighbour.runPlugins", plugins, kLibraries, 1, 1);
  jvm.call("Cpu.burn", 1);
  jvm.jcmd({"VM.version"});  // The JVM's attach listener keeps a socket.
  jvm.call("Idle.searchWholeClassPath");
  const double before = number(jvm.call("Idle.mostFiles"));
  jvm.start_all_events();
  jvm.call("Neighbour.runPlugins", plugins, kLibraries, 20'000, 1);
  sleep_for(0.3);
  require_at_least("files that can be open at once", number(jvm.call("Idle.mostFiles")), before - 1);
  jvm.stop().require_samples("plugin_spin", 100);
}

// Wall-clock time covers threads in every state.
void states(Lab& lab) {
  Jvm& jvm = lab.launch();
  jvm.call("Idle.start", 1);
  jvm.belay({"start", "-e", "wall", "-i", "10ms", "-t"});
  jvm.call("Cpu.burn", 500);
  jvm.call("Locks.monitors", 1, 400);
  jvm.call("Locks.parks", 1, 400);
  const Profile profile = jvm.stop({"-t"});
  for (const char* place : {"Cpu.burn", "Locks.enter", "Locks.acquire"}) profile.require_samples(place, 10);
  profile.under("[idle-0 tid=").require_samples("Thread.sleep", 30);
}

const Scenario kInterference{
    "interference",
    "No call fails because of the profiler: none gets EINTR, and none finds its descriptors taken.",
    {{"system-calls", interference, Jdks::kEvery},
     {"busy-calls", busy_calls},
     {"descriptors", descriptors},
     {"states", states}}};

}  // namespace
}  // namespace belay::stress
