#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

bool lab_can_open(perf_event_attr event) {
  event.size = sizeof event;
  event.disabled = 1;
  const long descriptor = syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
  return descriptor >= 0 && close(static_cast<int>(descriptor)) == 0;
}

void skip_without_breakpoints() {
  perf_event_attr event{.type = PERF_TYPE_BREAKPOINT, .bp_type = HW_BREAKPOINT_X};
  event.bp_addr = reinterpret_cast<uintptr_t>(&lab_can_open);
  event.bp_len = sizeof(void*);
  event.exclude_kernel = 1;
  if (!lab_can_open(event)) skip(text("this machine refuses breakpoints: ", std::strerror(errno)));
}

void skip_without_switches() {
  if (!lab_can_open({.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CONTEXT_SWITCHES}))
    skip(text("this user may not count in the kernel: ", std::strerror(errno)));
  const Words release = split(read_file("/proc/sys/kernel/osrelease"), '.');
  if ((std::stoi(release.at(0)) * 100) + std::stoi(release.at(1)) < 611) skip("needs Linux 6.11");
}

Jvm& launch_counted(Lab& lab, bool privileged = false) {
  lab.only_for_belay();
  lab.skip_under_sanitizer("its runtime has faults and calls of its own, and drops signals");
  skip_without_perf_events();
  if (!privileged && std::stoi(read_file("/proc/sys/kernel/perf_event_paranoid")) > 2)
    skip("only a privileged user has perf events here");
  Jvm& jvm = lab.launch({.prepare = privileged ? nullptr : drop_privileges, .default_heap = true});
  jvm.call("Counted.prepare");
  return jvm;
}

// What `method` causes must be found under it. The default is to count samples, so those must be right too.
Profile require_count(Lab& lab, Jvm& jvm, const Words& flags, const std::string& method, int size,
                      double interval = 1) {
  jvm.belay(Words{"start"} + flags);
  const double expected = number(jvm.call(method, size));
  const Profile total = jvm.stop({"-e", "counter", "--total"}).under(method);
  lab.note(text(flags.at(1), ": ", total.total(), " of ", expected));
  require_at_least("the program's count, which is negative for interrupted calls", expected, 1);
  require_near(text(flags.at(1), " under ", method), total.total(), expected, expected / 20);
  require_near("samples times the interval",
               jvm.dump({"-e", "counter", "--samples"}).count(method) * interval, total.total(), 0);
  return total;
}

void page_faults(Lab& lab) {
  Jvm& jvm = launch_counted(lab);
  const Profile faults = require_count(lab, jvm, {"-e", "page-faults"}, "Counted.unevenFaults", 40'000);
  require_near("the larger share", faults.percent("Counted.most"), 75, 3);
  require_mention("the summary", jvm.belay({"dump"}), "page-faults: ");
}

void counter_beside_others(Lab& lab) {
  Jvm& jvm = launch_counted(lab);
  const std::string file = lab.path("all.jfr");
  const Profile faults =
      require_count(lab, jvm, {"-e", "page-faults,cpu,alloc,lock", "--counter", "100", "-f", file},
                    "Counted.faults", 20'000, 100);
  const auto read = [&](const std::string& event) {
    return Profile(lab.belay({"convert", "-e", event, "-o", "collapsed", "--total", file}));
  };
  require_near("faults in the file", read("page-faults").count("Counted.faults"), faults.total(), 0);
  require_near("CPU time in the file", read("cpu").total(), jvm.dump({"-e", "cpu", "--total"}).total(), 0);
  require_mention("the refusal", lab.run({lab.command(), "convert", "-e", "cycles", file}).err,
                  "counts page-faults");
}

void native_functions(Lab& lab) {
  skip_without_breakpoints();
  Jvm& jvm = launch_counted(lab);
  const Profile mallocs = require_count(lab, jvm, {"-e", "malloc", "-i", "10"}, "Counted.mallocs", 2000, 10);
  for (const Stack& stack : mallocs.stacks()) require_mention("a top frame", stack.frames.back(), "malloc");
  const Profile turns =
      require_count(lab, jvm, {"-e", "Shelf::restock", "-i", "10"}, "Counted.restocksInTurn", 10'000, 10);
  require_near("the share of every second call", turns.percent("everySecond"), 50, 15);
  require_count(lab, jvm, {"-e", "mem:counted_stock/8:w"}, "Counted.restocks", 300);
}

void brief_counted_threads(Lab& lab) {
  skip_without_breakpoints();
  Jvm& jvm = launch_counted(lab);
  jvm.belay({"start", "-e", "Shelf::restock"});
  const double calls = number(jvm.call("Counted.restocksOnNewThreads", 50, 20));
  require_near("calls", jvm.stop().count("Shelf::restock"), calls, calls / 20);
  require(!contains(lab.output_of({"ls", "-l", jvm.proc("fd")}), "perf_event"),
          "perf events outlived their session");
}

// The signal handler itself calls syscall.
void own_events(Lab& lab) {
  skip_without_breakpoints();
  Jvm& jvm = launch_counted(lab);
  require_count(lab, jvm, {"-e", "syscall"}, "Counted.syscalls", 20'000);
  require_mention("the summary", jvm.belay({"dump"}), "taking a sample causes it too");
}

// A hundred million hits would take minutes.
void hot_function(Lab& lab) {
  skip_without_breakpoints();
  Jvm& jvm = launch_counted(lab);
  jvm.belay({"start", "-e", "Shelf::restock"});
  jvm.send("Counted.restocks", 100'000'000);
  if (!happens_within(20, [&] { return contains(jvm.belay({"status"}), "would stall"); })) {
    const double hits = jvm.stop({"--total"}).total();
    jvm.receive();
    require_at_most("hits in 20 s with no pause", hits, 1.5e6);
    skip("this machine's breakpoints are too slow to reach the limit");
  }
  jvm.belay({"stop"});
  jvm.receive();
}

void context_switches(Lab& lab) {
  skip_without_switches();
  require_count(lab, launch_counted(lab, true), {"-e", "context-switches"}, "Counted.switches", 300);
}

double helpers_of(const Jvm& jvm) {
  double count = 0;
  for (const std::string& process : files_in("/proc")) {
    const Words words = split(read_if_present(process + "/cmdline"), '\0');
    if (read_if_present(process + "/comm") == "belay-helper\n" && !words.empty() && words.back() == jvm.pid())
      ++count;
  }
  return count;
}

void fdtransfer(Lab& lab) {
  skip_without_switches();
  Jvm& jvm = launch_counted(lab);
  const Outcome alone = jvm.try_belay({"start", "-e", "context-switches"});
  if (alone.status == 0) skip("the JVM needs no help on this machine");
  require_mention("the refusal", alone.err, "--fdtransfer");
  const Profile switches =
      require_count(lab, jvm, {"-e", "context-switches", "--fdtransfer"}, "Counted.switches", 300);
  if (!read_file("/proc/sys/kernel/kptr_restrict").starts_with('2'))
    switches.require_samples("nanosleep_[k]", 100);
  jvm.require_cpu_profile({"-e", "cpu", "--fdtransfer"});
  require_mention("status", jvm.belay({"status"}), "perf_events");
  wait_until("the helpers' end", [&] { return helpers_of(jvm) == 0; });
  jvm.belay({"start", "-e", "page-faults", "--fdtransfer"});
  wait_until("the helper", [&] { return helpers_of(jvm) == 1; });
  jvm.kill();
  wait_until("the helper's end with the JVM", [&] { return helpers_of(jvm) == 0; });
}

void uprobe(Lab& lab) {
  if (!exists("/sys/bus/event_source/devices/uprobe")) skip("this kernel has no uprobes");
  const std::string library = real_path(lab.asset("counted_work.so"));
  perf_event_attr probe{
      .type = static_cast<uint32_t>(std::stoi(read_file("/sys/bus/event_source/devices/uprobe/type")))};
  probe.config1 = reinterpret_cast<uintptr_t>("/nowhere");
  if (!lab_can_open(probe) && errno != ENOENT)
    skip(text("this user may not set uprobes: ", std::strerror(errno)));
  Jvm& jvm = launch_counted(lab);
  if (files_in(jvm.proc("task")).size() > 50) skip("the JVM has too many threads for a probe");
  const std::string event = text("uprobe:", library, "+", jvm.call("Counted.offsetOfRestock"));
  require_mention("the refusal", jvm.try_belay({"start", "-e", event}).err, "CAP_SYS_ADMIN");
  require_count(lab, jvm, {"-e", event, "--fdtransfer"}, "Counted.restocks", 300);
  jvm.call("Idle.start", 64);
  require_mention("the refusal", jvm.try_belay({"start", "-e", event, "--fdtransfer"}).err,
                  "limited to 64 threads");
}

void counter_refusals(Lab& lab) {
  Jvm& jvm = launch_counted(lab);
  const auto require_refusal = [&](const std::string& event, std::string_view reason) {
    require_mention("the refusal of " + event, jvm.try_belay({"start", "-e", event}).err, reason);
  };
  require_refusal("Shelf::restok", "Did you mean Shelf::restock");
  require_near("the status for an unknown event", jvm.try_belay({"start", "-e", "bogus"}).status, 100, 0);
  require_refusal("Shelf::label", "2 symbols match");
  require_refusal("page-fault", "Did you mean 'page-faults'?");
  require_refusal("nowhere/event=1,umask=2/", "no PMU 'nowhere'");
  perf_event_attr cycles{
      .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_CPU_CYCLES, .sample_period = 1'000'000};
  cycles.exclude_kernel = 1;
  const bool has_cycles = lab_can_open(cycles);
  if (!has_cycles && errno == ENOENT) require_refusal("cycles", "no such hardware counter");
  const std::string list = jvm.belay({"list"});
  if (prctl(PR_GET_SECCOMP) > 0) return require_mention("the list", list, "seccomp");
  require(contains(list, "  cpu-clock\n") && contains(list, "  page-faults\n") &&
              contains(list, "  cycles\n") == has_cycles,
          "a wrong list: ", list);
}

std::pair<int, int> two_cpus() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus.push_back(cpu);
  }
  if (cpus.size() < 2) skip("needs two CPUs");
  if (sched_getscheduler(0) != SCHED_OTHER) skip("needs the usual scheduling policy");
  return {cpus.front(), cpus.back()};
}

// `work` is a method that runs only after the thread has moved.
void require_cpus(Jvm& jvm, const std::string& event, std::string_view work) {
  const auto [first, second] = two_cpus();
  const auto profile_with = [&, one = first, other = second](const Words& flags) {
    jvm.belay(Words{"start", "-e", event, "-i", event == "page-faults" ? "10" : "1ms"} + flags);
    jvm.call("Counted.burnAsBatch", one, 100);
    jvm.call("Counted.burnAsUsual", other, 100);
    return jvm.stop().under(work);
  };
  const Profile marked = profile_with({"--record-cpu", "--sched"});
  marked.require_samples("burnAsBatch", 20);
  marked.require_samples("burnAsUsual", 20);
  for (const Stack& stack : marked.stacks()) {
    if (!stack.has("burnAs")) continue;
    const bool batch = stack.has("burnAsBatch");
    const Words roots = {text("[CPU-", batch ? first : second, "]"),
                         batch ? "[SCHED_BATCH]" : "[SCHED_OTHER]"};
    require(Words(stack.frames.begin(), stack.frames.begin() + 2) == roots,
            "wrong roots: ", join(stack.frames, ";"));
  }
  const Profile one_cpu = profile_with({"--target-cpu", text(second)});
  one_cpu.require_samples("burnAsUsual", 20);
  require_near("samples on the other CPU", one_cpu.count("burnAsBatch"), 0, 0);
}

void cpus_by_default(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch({.prepare = drop_privileges, .default_heap = true});
  require_cpus(jvm, "cpu", "Cpu.burn");
  require_near("time shown as unsampled", jvm.dump().count("[unsampled]"), 0, 0);
  require_mention("the refusal", jvm.try_belay({"start", "--target-cpu", "60000"}).err, "CPUs are 0 to");
}

void cpus_by_perf(Lab& lab) {
  Jvm& jvm = launch_counted(lab);
  require_cpus(jvm, "cpu-clock", "Cpu.burn");
  require_cpus(jvm, "page-faults", "Counted.faults");
}

const Scenario kCounters{
    "counters",
    "Perf events and native functions agree within 5% with the kernel's counts and the program's.",
    {{"page-faults", page_faults, Jdks::kEvery},
     {"beside-others", counter_beside_others},
     {"functions", native_functions},
     {"brief-threads", brief_counted_threads},
     {"own-events", own_events},
     {"hot-function", hot_function},
     {"context-switches", context_switches},
     {"fdtransfer", fdtransfer},
     {"uprobe", uprobe},
     {"refusals", counter_refusals},
     {"cpus", cpus_by_default},
     {"cpus-by-perf", cpus_by_perf}}};

}  // namespace
}  // namespace belay::stress
