// The part of the CPU source that runs in a signal handler.

#include <sys/ioctl.h>

#include <algorithm>
#include <bit>

#include "agent/capture/scheduling_frames.h"
#include "agent/resident/clock.h"
#include "agent/sources/cpu/cpu.h"
#include "agent/sources/tasks.h"
#include "safety/hash.h"
#include "safety/platform/machine.h"

namespace belay::sources {

bool PerfEvent::is_ours() const {
  uint64_t id = 0;
  return ioctl(descriptor_, PERF_EVENT_IOC_ID, &id) == 0 && id == id_;
}

void PerfEvent::continue_with(uint64_t period) {
  if (!in_first_period_.exchange(false, std::memory_order_relaxed)) return;
  ioctl(descriptor_, PERF_EVENT_IOC_PERIOD, &period);
  if (!has_ring()) return;
  first_periods_end_.store(std::atomic_ref(ring_->data_head).load(std::memory_order_acquire),
                           std::memory_order_relaxed);
}

// A loop whose rounds fit the period would be found at the same points. So the samples wander at random, up
// to two periods from their due time. A change forgets the time since the period ended, so it is not made at
// every signal, nor for one that may have waited for a system call.
void PerfEvent::vary(uint64_t period, bool is_prompt) {
  constexpr uint32_t kSignalsAtOnePeriod = 4;
  if (is_prompt) {
    const uint32_t signals = prompt_signals_.fetch_add(1, std::memory_order_relaxed) + 1;
    if (signals % kSignalsAtOnePeriod != 0) return;
    const auto whole = static_cast<int64_t>(period);
    int64_t step = static_cast<int64_t>(hash_word(thread_, signals) % (2 * period)) - whole;
    const int64_t late = late_by_.load(std::memory_order_relaxed);
    if (late + step > 2 * whole || late + step < -2 * whole) step = -step;
    late_by_.store(late + step, std::memory_order_relaxed);
    period = static_cast<uint64_t>(whole + (step / kSignalsAtOnePeriod));
  }
  if (is_varied_.exchange(is_prompt, std::memory_order_relaxed) || is_prompt)
    ioctl(descriptor_, PERF_EVENT_IOC_PERIOD, &period);
}

bool PerfEvent::overflowed_in_kernel() const {
  constexpr size_t kBareSampleBytes = 2 * sizeof(uint64_t);  // A header, and a call chain's length of zero.
  return has_ring() && std::atomic_ref(ring_->data_head).load(std::memory_order_acquire) - ring_->data_tail >
                           kBareSampleBytes;
}

bool PerfEvent::take_overflow(Overflow& overflow) const {
  const size_t words = machine::page_size() / sizeof(uint64_t);
  const auto* data = reinterpret_cast<const uint64_t*>(ring_) + words;
  const uint64_t tail = ring_->data_tail;
  if (tail == std::atomic_ref(ring_->data_head).load(std::memory_order_acquire)) return false;
  const auto word = [&](size_t index) { return data[((tail / sizeof(uint64_t)) + index) % words]; };

  const auto header = std::bit_cast<perf_event_header>(word(0));
  const uint64_t first_periods_end = first_periods_end_.load(std::memory_order_relaxed);
  overflow.count = 0;
  overflow.depth = 0;
  // Periods that found the ring full are told of in the next record that fits.
  if (header.type == PERF_RECORD_LOST && tail > first_periods_end) {
    overflow.count = static_cast<uint32_t>(word(2));
  } else if (header.type == PERF_RECORD_SAMPLE && (tail == 0 || tail >= first_periods_end)) {
    overflow.count = 1;
    for (size_t i = 0; i < std::min<uint64_t>(word(1), overflow.pcs.size()); ++i) {
      if (word(2 + i) < PERF_CONTEXT_MAX) overflow.pcs[overflow.depth++] = word(2 + i);
    }
  }
  std::atomic_ref(ring_->data_tail).store(tail + header.size, std::memory_order_release);
  return true;
}

bool Cpu::owns(const Pin& pin, const siginfo_t& info) const {
  if (info.si_code == POLL_IN || info.si_code == POLL_HUP) {
    return info.si_fd >= 0 && info.si_fd < kDescriptors && (!pin || events_[info.si_fd].get(pin) != nullptr);
  }
  return (info.si_code == SI_TIMER && info.si_value.sival_ptr == this) || newborns_.owns(info) ||
         (info.si_code == SI_KERNEL && info.si_signo == SIGPROF && itimer_.running());
}

void Cpu::on_signal(const Pin& pin, const siginfo_t& info, const ucontext_t& context) {
  if (info.si_code == POLL_IN || info.si_code == POLL_HUP) return on_perf_signal(pin, info.si_fd, context);
  const pid_t thread = current_task();
  uint32_t due = 1;
  if (newborns_.owns(info)) {
    due = newborns_.take_due(thread, info);
  } else if (info.si_code == SI_TIMER) {
    due = newborns_.has(thread) ? 0 : 1 + info.si_overrun;  // The worker may have found it before it ran.
  } else if (!itimer_.take_due()) {
    return;
  }
  if (due == 0) return;
  if (const int target = target_cpu_.load(); target >= 0 && target != capture::current_cpu()) return;
  // Intervals that passed while the thread blocked the signal were spent somewhere else. The audit has them.
  if (machine::follows_unblocking(context)) due = std::min(due, most_due_at_a_tick_.load());
  host_.count_attempts(due);
  pacer_.sample(thread, due, [&](uint32_t count) { record(count, {}, context); });
}

void Cpu::on_perf_signal(const Pin& pin, int descriptor, const ucontext_t& context) {
  if (!pin) return host_.attempt_in_vain(record::Loss::kTooManyThreads, 1);
  PerfEvent* event = events_[descriptor].get(pin);
  if (event->thread() != current_task()) return;  // Late, from an event that had this descriptor before.
  event->continue_with(interval_.load());
  event->vary(interval_.load(), !event->overflowed_in_kernel());
  // With a ring, the periods that end during a rest wait there.
  const uint32_t due = event->has_ring() ? 0 : 1;
  host_.count_attempts(due);
  pacer_.sample(event->thread(), due, [&](uint32_t periods) { record_periods(*event, periods, context); });
}

// A long system call ends several periods and gets one signal. They share the Java stack and differ above it.
void Cpu::record_periods(const PerfEvent& event, uint32_t others, const ucontext_t& context) const {
  constexpr int kMostKernelStacks = 8;
  constexpr int kMostRecords = machine::kLargestPageSize / sizeof(perf_event_header);
  int kernel_stacks = 0;
  PerfEvent::Overflow overflow;
  for (int i = 0; i < kMostRecords && event.has_ring() && event.take_overflow(overflow); ++i) {
    host_.count_attempts(overflow.count);
    if (overflow.depth != 0 && kernel_frames_.load() && kernel_stacks++ < kMostKernelStacks) {
      record(overflow.count, overflow.kernel_pcs(), context);
    } else {
      others += overflow.count;
    }
  }
  if (others != 0) record(others, {}, context);
}

void Cpu::record(uint32_t count, std::span<const uint64_t> kernel_pcs, const ucontext_t& context) const {
  host_.record_in_handler({.event = record::Event::kCpu,
                           .time = resident::now(),
                           .weight = count * interval_.load(),
                           .count = count,
                           .kernel_pcs = kernel_pcs},
                          context);
}

}  // namespace belay::sources
