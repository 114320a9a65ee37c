#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <cerrno>
#include <cstddef>
#include <vector>

#include "stress/harness/scenario.h"

namespace belay::stress {
namespace {

void filter_system_calls(std::vector<sock_filter> filter) {
  const sock_fprog program{.len = static_cast<uint16_t>(filter.size()), .filter = filter.data()};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

// Container runtimes refuse the call, and systemd's filters kill.
template <uint32_t Action>
void filter_perf_events() {
  filter_system_calls({
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, Action),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  });
}

// Stands in for Linux 6.16 and 6.17, where this request stops the whole machine.
void die_on_perf_refresh() {
  filter_system_calls({
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[1])),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PERF_EVENT_IOC_REFRESH, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  });
}

void allow_descriptors(rlim_t count) {
  const rlimit limit{.rlim_cur = count, .rlim_max = count};
  setrlimit(RLIMIT_NOFILE, &limit);
}

void allow_few_descriptors() { allow_descriptors(64); }

void keep_to_one_core() {
  cpu_set_t cores{};
  CPU_SET(sched_getcpu(), &cores);
  sched_setaffinity(0, sizeof cores, &cores);
}

// A thread that is born during the session must be charged the CPU time that it used. Returns the summary.
std::string require_true_time(Lab& lab, Jvm& jvm, const std::string& event, const Words& flags = {}) {
  jvm.call("Split.run", 1);
  jvm.belay(Words{"start", "-e", event, "-i", "1ms"} + flags);
  jvm.call("Split.runLongRound");
  const Profile thread = jvm.stop({"--total"}).under("Split.");
  const Profile round = thread.under("Split.round");
  lab.note(text(thread.count("Split.") / 1e6, " of 1200 ms, ", round.percent(".sixty"), "% for 60%"));
  require_near("milliseconds in the thread", thread.count("Split.") / 1e6, 1200, 150);
  require_near("sixty's share", round.percent(".sixty"), 60, 3);
  return jvm.belay({"dump"});
}

void default_engine(Lab& lab) {
  Jvm& jvm = lab.launch({.prepare = filter_perf_events<SECCOMP_RET_KILL_PROCESS>});
  const std::string summary = require_true_time(lab, jvm, "cpu");
  if (lab.is_belay()) require_mention("the summary", summary, "ctimer");
}

void ctimer_on_shared_core(Lab& lab) {
  Jvm& jvm = lab.launch({.prepare = keep_to_one_core});
  jvm.call("Cpu.boil");
  require_true_time(lab, jvm, "ctimer");
}

// On a busy machine the kernel drops ticks of setitimer and does not say how many, so it may charge too
// little, and its shares are only as good as a random draw's.
void itimer(Lab& lab) {
  Jvm& jvm = lab.launch();
  jvm.belay({"start", "-e", "itimer", "-i", "4ms"});
  jvm.call("Split.run", 20);
  const Profile profile = jvm.stop();
  lab.note(text(profile.count("Split.") * 4, " of 2000 ms"));
  profile.require_samples("Split.", 100);
  require_near("sixty's share", profile.under("Split.").percent(".sixty"), 60, 10);
  require_at_most("milliseconds in Split", profile.count("Split.") * 4, 2300);
  if (lab.is_belay()) require_mention("the summary", jvm.belay({"dump"}), "itimer");
}

// setitimer charges a whole tick to a process that the tick finds running, however briefly it ran.
void itimer_in_step_with_ticks(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch({.prepare = drop_privileges, .default_heap = true});
  jvm.call("Cpu.straddleTicks", 2);
  const double before = jvm.cpu_seconds();
  jvm.belay({"start", "-e", "itimer", "-i", "4ms"});
  jvm.call("Cpu.straddleTicks", 100);
  const double charged = jvm.stop({"--total"}).total() / 1e6;
  const double used = (jvm.cpu_seconds() - before) * 1e3;
  lab.note(text(charged, " of ", used, " ms"));
  require_at_most("milliseconds in the profile", charged, used + 25);
}

void perf(Lab& lab) {
  skip_without_perf_events();
  const std::string summary = require_true_time(lab, lab.launch(), "cpu-clock");
  require(!mentions(summary, "ctimer"), "fell back although perf events work: ", summary);
  if (lab.is_belay()) require_mention("the summary", summary, "perf");
}

Jvm& launch_with_slow_kernel_symbols(Lab& lab) {
  lab.only_for_belay();
  skip_without_perf_events();
  return lab.launch({.environment = {"LD_PRELOAD=" + lab.asset("slow_kallsyms.so")},
                     .prepare = [] { allow_descriptors(2048); }});
}

void skip_unless_kernel_symbols_were_read(const Jvm& jvm) {
  if (!contains(jvm.output(), "kallsyms was slow")) skip("the kernel's symbols were not read");
}

// The threads that are already there give samples with kernel frames, whose names take long to read. Among so
// many, wall's first tick is due at once and decodes those samples.
void slow_kernel_symbols(Lab& lab) {
  Jvm& jvm = launch_with_slow_kernel_symbols(lab);
  jvm.call("Idle.callTheKernel");
  jvm.call("Idle.start", 300);
  require_true_time(lab, jvm, "cpu-clock", {"--wall", "1ms"});
  skip_unless_kernel_symbols_were_read(jvm);
}

// More threads come and go during the reading than there are descriptors for.
void descriptors_are_returned(Lab& lab) {
  Jvm& jvm = launch_with_slow_kernel_symbols(lab);
  jvm.belay({"start", "-e", "cpu-clock", "-i", "1ms"});
  jvm.call("Idle.comeAndGo", 20, 80);
  const std::string status = jvm.belay({"status"});
  require(!mentions(status, "ctimer"), "ended threads kept their descriptors: ", status);
  skip_unless_kernel_symbols_were_read(jvm);
}

// Another profiler may avoid the request only on the kernels that it harms.
void perf_without_refresh(Lab& lab) {
  lab.only_for_belay();
  skip_without_perf_events();
  Jvm& jvm = lab.launch({.prepare = die_on_perf_refresh});
  for (const Words& flags : {Words{}, Words{"--all-user"}}) {
    jvm.require_cpu_profile(Words{"-e", "cpu-clock"} + flags);
    require_mention("status", jvm.belay({"status"}), "perf_events");
  }
}

void perf_refused(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch({.prepare = filter_perf_events < SECCOMP_RET_ERRNO | EPERM > });
  require_mention("the refusal", jvm.try_belay({"start", "-e", "cpu-clock"}).err, "perf_event_open failed");
  jvm.require_cpu_profile();
}

// A perf event would end the process if that signal's queue overflowed.
void real_time_signal(Lab& lab) {
  lab.only_for_belay();
  Jvm& jvm = lab.launch();
  jvm.require_cpu_profile({"-e", "cpu", "--signal", "40"});
  require_mention("the refusal", jvm.try_belay({"start", "-e", "cpu-clock", "--signal", "40"}).err,
                  "real-time");
}

void few_descriptors(Lab& lab) {
  lab.only_for_belay();
  skip_without_perf_events();
  Jvm& jvm = lab.launch({.prepare = allow_few_descriptors});
  jvm.call("Idle.start", 100);
  const std::string summary = require_true_time(lab, jvm, "cpu-clock");
  require_mention("the summary", summary, "ctimer");
  require_mention("the summary", summary, "descriptor");
}

// The threads arrive after the engine was chosen, and must not take the application's last descriptors.
void descriptors_run_out(Lab& lab) {
  skip_without_perf_events();
  Jvm& jvm = lab.launch({.prepare = allow_few_descriptors});
  jvm.belay({"start", "-e", "cpu-clock", "-i", "1ms"});
  jvm.call("Idle.start", 100);
  jvm.call("Idle.openFiles", 8);
  jvm.call("Split.run", 3);
  jvm.stop().require_samples("Split.", 50);
}

void jvm_threads(Lab& lab, const std::string& event) {
  Jvm& jvm = lab.launch({.flags = {"-XX:+UseG1GC"}});
  jvm.belay({"start", "-e", event, "-i", "4ms", "-t"});
  jvm.call("ClassChurn.run", 1, 1000, 16);
  jvm.call("Allocate.keepHalf", 100);
  const Profile profile = jvm.stop({"-t"});
  profile.require_samples("[C1 Comp", 5);
  profile.require_samples("CompileBroker::compiler_thread_loop", 10);
  profile.require_samples("G1ParScanThreadState::", 2);
}

// Walking so many interpreted methods takes several intervals. The thread must still get on with its work.
void require_progress(Lab& lab, int depth, double least_samples, const std::vector<Words>& sessions) {
  Jvm& jvm =
      lab.launch({.flags = {"-Xss16m", "-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,Shape*.run"}});
  for (const Words& flags : sessions) {
    jvm.belay(Words{"start", "-j", "16384"} + flags);
    jvm.call("Costs.burnUnder", depth, 500);
    const Profile profile = jvm.stop();
    lab.note(text(profile.count("Shape000001"), " samples"));
    profile.require_samples("Shape000001", least_samples);
  }
}

void slow_samples(Lab& lab) {
  skip_without_perf_events();
  require_progress(lab, 4000, 1000,
                   {{"-e", "cpu-clock", "-i", "100us"}, {"-e", "cpu-clock", "-i", "100us", "--all-user"}});
}

// Timers fire only at the kernel's tick, so this takes the deepest stack that is walked.
void slow_timer_samples(Lab& lab) {
  require_progress(
      lab, 16'000, 20,
      {{"-e", "ctimer", "-i", "1ms"}, {"-e", "itimer", "-i", "1ms"}, {"-e", "wall", "-i", "1ms"}});
}

const Scenario kCpuEngines{
    "cpu-engines",
    "Each CPU engine charges true time, covers the JVM's own threads, and says why if it is refused.",
    {{"perf", perf},
     {"default", default_engine},
     {"ctimer-on-shared-core", ctimer_on_shared_core},
     {"itimer", itimer},
     {"itimer-in-step-with-ticks", itimer_in_step_with_ticks},
     {"slow-samples", slow_samples},
     {"slow-timer-samples", slow_timer_samples},
     {"slow-kernel-symbols", slow_kernel_symbols},
     {"perf-without-refresh", perf_without_refresh},
     {"perf-refused", perf_refused},
     {"real-time-signal", real_time_signal},
     {"few-descriptors", few_descriptors},
     {"descriptors-run-out", descriptors_run_out},
     {"descriptors-are-returned", descriptors_are_returned},
     {"jvm-threads", [](Lab& lab) { jvm_threads(lab, "cpu"); }},
     {"jvm-threads-perf", [](Lab& lab) {
        skip_without_perf_events();
        jvm_threads(lab, "cpu-clock");
      }}}};

}  // namespace
}  // namespace belay::stress
