#include "agent/sources/cpu/cpu.h"

#include <algorithm>
#include <cerrno>

#include "agent/plumbing/descriptor.h"
#include "agent/plumbing/formatted.h"
#include "agent/resident/clock.h"
#include "agent/sources/tasks.h"
#include "safety/hash.h"

namespace belay::sources {

Status Cpu::start(const SamplingSettings& settings) {
  const uint64_t interval = settings.interval_of(Metric::kCpu);
  report_ = {.interval = interval};
  unsampled_threads_ = 0;
  random_ = resident::now();
  descriptor_limit_ = PerfEvent::descriptor_limit();
  interval_.store(interval);
  target_cpu_.store(settings.target_cpu);
  helper_ = settings.cpu_helper;
  note_target_cpu(settings, report_);
  most_due_at_a_tick_.store(static_cast<uint32_t>(1 + (kernel_tick() / interval)));
  kernel_frames_.store(settings.native_frames &&
                       settings.memlimit_bytes >= PerfEvent::kLeastMemoryForKernelNames);
  engine_ = settings.engine == CpuEngine::kAuto ? CpuEngine::kCtimer : settings.engine;
  if (const auto obstacle = engine_ == CpuEngine::kPerf ? probe_perf(settings) : std::nullopt) {
    return Error{formatted("Perf events are not available: {}. Try event cpu", *obstacle)};
  }
  if (engine_ == CpuEngine::kItimer) {
    if (!host_.has_jvm())
      return Error{"itimer needs a JVM, since it would end a program that calls exec. Try event cpu"};
    if (!host_.resident.claim_signal(SIGPROF, true))
      return Error{"itimer needs SIGPROF, which another library has taken"};
    signal_ = SIGPROF;
    return itimer_.start(interval);
  }
  const auto signal = choose_signal(host_.resident, settings.cpu_signal);
  if (!signal) return signal.error();
  signal_ = *signal;
  if (engine_ == CpuEngine::kCtimer) newborns_.start(interval, signal_);
  return Ok{};
}

std::optional<std::string> Cpu::probe_perf(const SamplingSettings& settings) {
  // When the queue of a real-time signal overflows, a perf event sends SIGIO, which ends the process.
  if (settings.cpu_signal >= SIGRTMIN) return "perf events cannot use a real-time signal safely";
  if (settings.cpu_signal != 0 && !host_.has_jvm())
    return "with no JVM, a chosen signal could end a program that calls exec";
  with_kernel_ = !settings.all_user && open_perf_event(current_task(), interval_.load(), true) != nullptr;
  if (with_kernel_) return std::nullopt;
  if (open_perf_event(current_task(), interval_.load(), false) == nullptr) {
    return "perf_event_open failed: " + error_text(errno);
  }
  if (!settings.all_user) {
    report_.notes.emplace_back(
        "Time in the kernel is not sampled, since kernel.perf_event_paranoid forbids it. Event cpu counts "
        "it.");
  }
  return std::nullopt;
}

void Cpu::stop() {
  itimer_.stop();
  for (auto& [thread, clock] : clocks_) release(clock);
  clocks_.clear();
  newborns_.stop();
  host_.lose_unanswered(pacer_.take_leftovers());
  signal_ = 0;
}

void Cpu::add_thread(pid_t thread) {
  if (engine_ == CpuEngine::kItimer) return;
  remove_thread(thread);
  if (newborns_.has(thread)) return;
  if (engine_ == CpuEngine::kPerf && add_perf_event(thread)) return;
  if (auto timer = CpuTimer::create(thread, signal_, this)) {
    timer->set(first_period(), interval_.load());
    clocks_.emplace(thread, *std::move(timer));
  } else if (errno != EINVAL) {  // Which means that the thread has ended.
    ++unsampled_threads_;
  }
}

// The application keeps at least half of the descriptors that it may have, and the profile most of the
// memory.
bool Cpu::add_perf_event(pid_t thread) {
  const auto fall_back = [&](const std::string& reason) {
    report_.fallback = "some threads use ctimer, because " + reason;
    return false;
  };
  if (perf_events_ >= static_cast<size_t>(descriptor_limit_) / 4)
    return fall_back("file descriptors are short");
  if (with_kernel_ && perf_events_ * PerfEvent::ring_bytes() >= host_.budget.limit() / 8) {
    return fall_back("memlimit allows no more perf buffers");
  }
  const uint64_t first =
      std::max(first_period(), std::min(PerfEvent::kShortestFirstPeriod, interval_.load()));
  std::shared_ptr<PerfEvent> event = open_perf_event(thread, first, with_kernel_);
  if (event == nullptr) {
    return errno == ESRCH || fall_back("their perf events failed: " + error_text(errno));
  }
  if (event->descriptor() >= std::min(kDescriptors, descriptor_limit_ / 2)) {
    return fall_back("file descriptors are short");
  }
  events_[event->descriptor()].publish(event.get());
  event->start(signal_);
  ++perf_events_;
  clocks_.emplace(thread, std::move(event));
  return true;
}

// At random, so that a thread which uses less than one interval still has its fair chance of a sample.
uint64_t Cpu::first_period() {
  random_ = hash_word(random_, 1);
  return 1 + (random_ % interval_.load());
}

void Cpu::remove_thread(pid_t thread) {
  if (auto removed = clocks_.extract(thread)) release(removed.mapped());
  newborns_.remove(thread);
  host_.lose_unanswered(pacer_.take_leftovers(thread));
}

void Cpu::release(Clock& clock) {
  auto* event = std::get_if<std::shared_ptr<PerfEvent>>(&clock);
  if (event == nullptr) return;
  (*event)->stop();
  events_[(*event)->descriptor()].publish(&closed_);
  host_.reclaimer.retire(std::move(*event));
  --perf_events_;
}

Report Cpu::describe(Metric /*metric*/) const {
  Report report = report_;
  report.engine = engine_ == CpuEngine::kPerf     ? "perf_events"
                  : engine_ == CpuEngine::kCtimer ? "ctimer"
                                                  : "itimer";
  if (unsampled_threads_ != 0) {
    report.notes.emplace_back(
        "Some threads were not sampled: the kernel refused more timers (see ulimit -i).");
  }
  return report;
}

}  // namespace belay::sources
