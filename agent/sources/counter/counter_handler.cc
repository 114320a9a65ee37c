// The part of the counter source that runs in a signal handler.

#include <sys/ioctl.h>

#include "agent/resident/clock.h"
#include "agent/sources/counter/counter.h"
#include "agent/sources/tasks.h"

namespace belay::sources {

uint64_t ThreadCounter::count() const {
  uint64_t value = 0;
  if (!may_be_closed || event->is_ours()) syscall(SYS_read, descriptor.load(), &value, sizeof value);
  return value;
}

uint64_t ThreadCounter::take_due(uint64_t count, uint64_t interval) {
  uint64_t before = accounted.load();
  const uint64_t due =
      static_cast<uint64_t>(std::max<int64_t>(static_cast<int64_t>(count - before), 0)) / interval;
  return accounted.compare_exchange_strong(before, before + (due * interval)) ? due : 0;
}

ThreadCounter* ThreadCounters::find(pid_t thread) {
  for (size_t attempt = 0; attempt < kProbes; ++attempt) {
    if (ThreadCounter& slot = probe(thread, attempt); slot.thread.load() == thread && slot.is_open())
      return &slot;
  }
  return nullptr;
}

bool Counter::owns(const Pin& /*pin*/, const siginfo_t& info) const {
  if (info.si_signo == SIGTRAP)
    return info.si_code == perf::kTrapCode &&
           Address::of(info.si_value.sival_ptr).value() == perf::kTrapCookie;
  if (info.si_code != POLL_IN || open_count_.load() == 0) return false;
  const ThreadCounter* counter = counters_.load()->find(current_task());
  return counter != nullptr && counter->descriptor.load() == info.si_fd;
}

capture::Sample Counter::sample_of(uint64_t intervals) const {
  return {.event = record::Event::kCounter,
          .time = resident::now(),
          .weight = intervals * interval_,
          .count = static_cast<uint32_t>(std::min(intervals, kMostInOneSample)),
          .class_name = event_.name.text};
}

void Counter::on_signal(const Pin& pin, const siginfo_t& /*info*/, const ucontext_t& context) {
  constexpr int kMostRecords = machine::kLargestPageSize / sizeof(perf_event_header);
  const pid_t thread = current_task();
  const bool counts = pin && (counting_.load() || thread == rehearsing_.load());
  ThreadCounter* counter = counts ? counters_.load()->find(thread) : nullptr;
  if (counter == nullptr) return;
  const uint64_t began = resident::now();
  PerfEvent::Overflow overflow;  // The last is the one that sent this signal.
  for (int i = 0; i < kMostRecords && counter->event->has_ring() && counter->event->take_overflow(overflow);)
    ++i;

  const uint64_t count = counter->count();
  const uint64_t due = counter->take_due(count, interval_);
  if (due != 0) {
    capture::Sample sample = sample_of(due);
    sample.kernel_pcs = overflow.kernel_pcs();
    if (sample.count != due) cut_counts_.store(true);
    host_.count_attempts(sample.count);
    host_.record_in_handler(sample, context);
  }
  counter->throttle.on_signal(began, resident::now());
  // Every second stretch has a longer period, or a loop could always be found at the same one of its calls.
  constexpr uint32_t kSamplesInStretch = 17;
  counter->samples += due != 0 ? 1 : 0;
  const uint64_t least = counter->throttle.period();
  uint64_t period = least + repeated_hits() + (least > 1 ? counter->samples / kSamplesInStretch % 2 : 0);
  const bool changes = std::exchange(counter->period, period) != period;
  if (changes) ioctl(counter->descriptor.load(), PERF_EVENT_IOC_PERIOD, &period);
  if (changes && least > interval_) throttled_.store(true);

  const uint64_t own = due != 0 || changes ? counter->count() - count : 0;
  counter->accounted.fetch_add(own + echo_ + repeated_hits() +
                               (repeats_waits_ && machine::interrupts_system_call(context) ? 1 : 0));
}

}  // namespace belay::sources
