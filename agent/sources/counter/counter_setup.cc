// How a perf event is to be counted, and how its signal is to come.

#include <pthread.h>

#include <cerrno>

#include "agent/plumbing/formatted.h"
#include "agent/sources/counter/counter.h"
#include "agent/sources/cpu/target_cpu.h"
#include "agent/sources/cpu_timer.h"
#include "agent/sources/tasks.h"

namespace belay::sources {
namespace {

constexpr uint64_t kOutOfReach = uint64_t{1} << 40;  // As a period.

}  // namespace

Status Counter::check(const SamplingSettings& settings) const {
  if (signal_ != 0 && settings.counter.name != event_.name.text) {
    return Error{
        formatted("Another session samples {}, and only one perf event can run at a time", event_.name.text)};
  }
  if (settings.has(Metric::kNativeLock) && settings.counter.name.starts_with("pthread_"))
    return Error{
        "A pthread function cannot be counted beside nativelock, whose hooks call others in its place"};
  return check_target_cpu(settings);
}

Status Counter::start(const SamplingSettings& settings) {
  const Result<perf::EventName> name = perf::parse_event_name(settings.counter.name);
  if (!name) return name.error();
  if (const auto tasks = list_tasks(); name->is_probe() && tasks && tasks->size() > kMostProbes) {
    return Error{
        formatted("A probe is limited to {} threads, since the kernel is slow to remove it, and this process "
                  "has {}. {}",
                  kMostProbes, tasks->size(),
                  name->traps() ? "Give the function's name as the event" : "Use a tracepoint")};
  }
  helper_ = settings.counter.helper;
  // A helper reads the kernel's files itself, and this user may not be able to.
  Result<perf::Event> event =
      helper_ ? perf::Event{.name = *name} : perf::Event::of(*name, settings.target_cpu);
  if (!event) return event.error();
  event_ = *std::move(event);
  opening_ = {};
  if (name->kind == perf::EventName::Kind::kBreakpoint && !name->subject.empty()) {
    const Result<Address> address = host_.locate_symbol(name->subject);
    if (!address) return address.error();
    opening_.address = address->value();
  }
  least_period_ = interval_ = settings.interval_of(Metric::kCounter);
  report_ = {.engine = name->text, .interval = interval_};
  note_target_cpu(settings, report_);
  descriptor_limit_ = PerfEvent::descriptor_limit();
  throttled_.store(false);
  cut_counts_.store(false);
  failure_.store(0);
  if (counters_.load() == nullptr) counters_.store(new ThreadCounters);
  const Status scoped = choose_scope(settings);
  return scoped ? choose_delivery(settings) : scoped;
}

Status Counter::choose_scope(const SamplingSettings& settings) {
  const auto opens = [&] { return static_cast<bool>(open_descriptor(current_task(), kOutOfReach)); };
  opening_.with_kernel = !settings.counter.user_only && !event_.name.traps();
  if (!opens()) {
    const bool forbidden = errno == EACCES || errno == EPERM;
    if (!forbidden || !std::exchange(opening_.with_kernel, false) || event_.name.only_in_kernel || !opens())
      return perf::refusal(event_.name, errno);
    report_.notes.push_back(
        formatted("{} is counted only in user mode, since kernel.perf_event_paranoid forbids more. "
                  "fdtransfer allows it.",
                  event_.name.text));
  }
  kernel_frames_ = opening_.with_kernel && settings.native_frames &&
                   settings.memlimit_bytes >= PerfEvent::kLeastMemoryForKernelNames;
  return Ok{};
}

Status Counter::choose_delivery(const SamplingSettings& settings) {
  const int wanted = settings.counter.signal;
  const std::string& name = event_.name.text;
  // When the queue of a real-time signal overflows, a perf event sends SIGIO, which ends the process.
  if (wanted >= SIGRTMIN) return Error{"Perf events cannot use a real-time signal safely"};
  opening_.by_trap = event_.name.precedes_waits && wanted == 0;
  repeats_waits_ = event_.name.precedes_waits && wanted != 0;
  if (!host_.has_jvm() && opening_.with_kernel && (opening_.by_trap || wanted != 0))
    return Error{formatted("{} needs a JVM, since its signal could end a program that calls exec", name)};
  if (opening_.by_trap && !perf::traps_wait_for_user_code()) {
    return Error{formatted(
        "Before Linux 6.11, each sample of {} can make a system call fail with EINTR. If the application "
        "can bear that, add signal={}",
        name, SIGPROF)};
  }
  if (repeats_waits_) {
    report_.notes.push_back(formatted(
        "With a signal given, samples of {} interrupt the application's waits, so its counts are rough.",
        name));
  }
  const Result<int> signal = choose_signal(host_.resident, opening_.by_trap ? SIGTRAP : wanted);
  if (!signal) return signal.error();
  signal_ = *signal;
  return Ok{};
}

// A signal is itself system calls, instructions and calls of the C library. With a period no longer than what
// it causes, each would bring the next.
Status Counter::begin() {
  constexpr uint64_t kPeriodPerEcho = 8;
  echo_ = 0;
  least_period_ = kOutOfReach;
  echo_ = measure_echo();
  least_period_ = std::max(interval_, (echo_ * kPeriodPerEcho) + (repeats_waits_ ? 2 : 1));
  count_everywhere();
  return Ok{};
}

// The worker sends itself the event's signal, and compares that with sending none.
uint64_t Counter::measure_echo() {
  constexpr int kRehearsals = 5;
  const pid_t self = current_task();
  ThreadCounter* counter = open(self, kOutOfReach);
  if (counter == nullptr) return 0;
  counter->accounted.store(kOutOfReach);  // So nothing comes due.
  siginfo_t info{};
  info.si_signo = signal_;
  info.si_code = opening_.by_trap ? perf::kTrapCode : POLL_IN;
  if (opening_.by_trap) {
    info.si_value.sival_ptr = reinterpret_cast<void*>(perf::kTrapCookie);
  } else {
    info.si_fd = counter->descriptor.load();
  }
  const auto least_caused_by = [&](int signal) {
    uint64_t least = UINT64_MAX;
    for (int i = 0; i < kRehearsals; ++i) {
      const uint64_t before = counter->count();
      syscall(SYS_rt_tgsigqueueinfo, getpid(), self, signal, &info);
      least = std::min(least, counter->count() - before);
    }
    return least;
  };
  sigset_t own;
  sigset_t before;
  sigemptyset(&own);
  sigaddset(&own, signal_);
  pthread_sigmask(SIG_UNBLOCK, &own, &before);
  rehearsing_.store(self);
  const uint64_t echo = excess(least_caused_by(signal_), least_caused_by(0));
  rehearsing_.store(0);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  close(*counter);
  return echo;
}

Report Counter::describe(Metric /*metric*/) const {
  Report report = report_;
  const std::string& name = event_.name.text;
  if (throttled_.load() || least_period_ > interval_) {
    report.notes.push_back(formatted(
        "{} was throttled, because {}. Each sample counts for all the events since the one before.", name,
        least_period_ > interval_ ? "taking a sample causes it too"
                                  : "it was too frequent for the interval"));
  }
  if (cut_counts_.load()) {
    report.notes.push_back(
        formatted("Some samples of {} count for more than {} intervals, which only 'total' shows.", name,
                  kMostInOneSample));
  }
  if (const int error = failure_.load()) {
    report.notes.push_back(
        formatted("{} was not counted on some threads: {}.", name,
                  error == EMFILE     ? "it takes a quarter of the file descriptors at most (see ulimit -n)"
                  : error == EUSERS   ? "there are too many for it"
                  : error == ENOTCONN ? "the helper of fdtransfer has ended"
                                      : error_text(error)));
  }
  return report;
}

}  // namespace belay::sources
