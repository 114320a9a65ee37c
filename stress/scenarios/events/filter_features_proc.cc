#include <unistd.h>

#include <csignal>

#include "stress/scenarios/events/burn.h"

namespace belay::stress {
namespace {

Jvm& launch_as_user(Lab& lab, const Words& flags = {}) {
  lab.only_for_belay();
  return lab.launch({.flags = flags, .prepare = drop_privileges, .default_heap = !lab.sanitized()});
}

void filter_by_id(Lab& lab) {
  Jvm& jvm = launch_as_user(lab);
  jvm.belay(
      {"start", "-e", "cpu", "-i", "1ms", "--wall", "10ms", "--filter", "1-1," + jvm.call("Chosen.ownId")});
  const Burn burn(lab);
  jvm.call("Cpu.burn", burn.millis);
  jvm.call("Chosen.burnElsewhere", 100);
  const Profile cpu = jvm.stop({"-e", "cpu", "--threads"});
  burn.require_sampled("samples of the thread", cpu.count("Cpu.burn"));
  for (const Profile& profile : {cpu, jvm.dump({"-e", "wall", "--threads"})}) {
    profile.require_samples("[main tid=", 1);
    require_near("samples of other threads", profile.total() - profile.count("[main tid="), 0, 0);
  }
}

// The sleeper is added before the session, and its stack is read only once.
void filter_by_api(Lab& lab) {
  Jvm& jvm = launch_as_user(lab);
  jvm.call("Natives.load", lab.library());
  jvm.call("Chosen.addSleeper");
  jvm.call("Natives.execute", "start,cpu=1ms,wall=10ms,filter");
  const auto slept = [&] {
    return Profile(jvm.call("Natives.execute", "dump,event=wall,collapsed")).count("Chosen.sleepForGood");
  };
  wait_until("samples of the sleeper", [&] { return slept() > 0; });
  jvm.call("Chosen.removeSleeper");
  const double before = slept();
  jvm.call("Cpu.burn", 100);
  const Burn burn(lab);
  jvm.call("Chosen.burnWhileAdded", burn.millis);
  jvm.call("Cpu.burn", 100);
  require_near("samples of the sleeper once it was removed", slept(), before, 0);
  const Profile cpu = jvm.stop({"-e", "cpu"}).under("Cpu.burn");
  burn.require_sampled("samples while the thread was added", cpu.count("Chosen.burnWhileAdded"));
  require_near("samples before and after", cpu.total() - cpu.count("Chosen.burnWhileAdded"), 0, 0);
}

const Scenario kFilter{"filter",
                       "A session keeps the samples of the chosen threads, within 5%, and no others.",
                       {{"ids", filter_by_id}, {"api", filter_by_api}}};

void receivers_and_addresses(Lab& lab) {
  Jvm& jvm = launch_as_user(lab);
  jvm.belay({"start", "-i", "1ms", "-F", "vtable,pcaddr"});
  wait_until("samples in the stub", [&] {
    jvm.call("Receivers.call", 200);
    return jvm.dump().under("Receivers.round").count("vtable chunks") >= 20;
  });
  const Profile in_stub = jvm.stop().under("Receivers.round").under("vtable chunks");
  require_near(
      "samples with a receiver",
      in_stub.count("Receivers$Plus") + in_stub.count("Receivers$Minus") + in_stub.count("Receivers$Times"),
      in_stub.total(), 0);
  const Words mappings = split(read_file(jvm.proc("maps")), '\n');
  for (const Stack& stack : in_stub.stacks()) {
    const uint64_t pc = std::stoull(stack.frames.back(), nullptr, 16);
    bool in_generated_code = false;
    for (const std::string& line : mappings) {
      in_generated_code |= contains(line, " rwxp ") && std::stoull(line, nullptr, 16) <= pc &&
                           pc < std::stoull(line.substr(line.find('-') + 1), nullptr, 16);
    }
    require(in_generated_code, stack.frames.back(), " is not in the code cache");
  }
}

// The flags leave the compilers one package, which is the known answer.
void compiled_methods(Lab& lab) {
  Jvm& jvm = launch_as_user(
      lab, {"-Xcomp", "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,java/util/regex/*.*"});
  jvm.belay({"start", "-i", "1ms", "-F", "comptask"});
  jvm.call("Receivers.match");
  const Profile all = jvm.stop();
  const Profile compiling =
      all.under("Compiler::compile_method").under("CompileBroker::compiler_thread_loop");
  compiling.require_samples("compile_method", 20);
  require_at_least("percent of the compilers' samples with their method",
                   compiling.percent("java/util/regex/"), 95);
}

const Scenario kFeatures{
    "features",
    "Added frames name the receivers, addresses and compiled methods that the workload has.",
    {{"vtable-pcaddr", receivers_and_addresses}, {"comptask", compiled_methods}}};

// The other process runs only during the session, so the kernel's count of its time is the answer.
void other_process(Lab& lab) {
  const std::string file = lab.path("proc.jfr");
  Jvm& jvm = launch_as_user(lab);
  Process& busy = lab.spawn({.words = {find_program("sh"), "-c", "while :; do :; done", "password=hunter2"}});
  const std::string stat = text("/proc/", busy.pid(), "/stat");
  const auto seconds = [&] {
    const Words fields = split(read_file(stat), ' ');
    return (number(fields[13]) + number(fields[14])) / static_cast<double>(sysconf(_SC_CLK_TCK));
  };
  const auto halt = [&] {
    busy.signal(SIGSTOP);
    wait_until("the process to stop", [&] { return contains(read_file(stat), ") T "); });
    return seconds();
  };
  const double before = halt();
  jvm.belay({"start", "--proc", "1h", "-f", file});
  jvm.belay({"dump"});
  busy.signal(SIGCONT);
  wait_until("the process to work", [&] { return seconds() > before + 0.3; });
  const double used = halt() - before;
  jvm.belay({"stop"});
  busy.signal(SIGKILL);

  const std::string copy = lab.path("copy.jfr");
  lab.belay({"convert", "-f", copy, file});
  for (const std::string& each : {file, copy}) {
    const Profile processes(lab.belay({"convert", "-e", "proc", "--total", "-o", "collapsed", each}));
    require_near("seconds of CPU", processes.count(text("sh (", busy.pid(), ")")) / 1e9, used, used / 20);
    require(!contains(read_file(each), "hunter2"), each, " holds an argument");
  }
  const std::string printed =
      lab.output_of(lab.jfr_tool() + Words{"print", "--events", "ProcessSample", copy});
  const std::string event = printed.substr(printed.find(text(" pid = ", busy.pid(), "\n")));
  require_near("the parent", number_after(event, "ppid = "), getpid(), 0);
  require_near("seconds in all", number_after(event, "cpuUser = ") + number_after(event, "cpuSystem = "),
               before + used, 0.01);
}

const Scenario kProc{
    "proc",
    "Another process's CPU time agrees with the kernel within 5%, and its arguments are not stored.",
    {{"other-process", other_process}}};

}  // namespace
}  // namespace belay::stress
