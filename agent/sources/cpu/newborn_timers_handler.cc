// The part of the new threads' timers that runs in a signal handler.

#include <algorithm>

#include "agent/resident/clock.h"
#include "agent/sources/cpu/newborn_timers.h"

namespace belay::sources {

NewbornTimers::Slot* NewbornTimers::find(pid_t thread) {
  for (size_t attempt = 0; attempt < kProbes; ++attempt) {
    if (Slot& slot = probe(thread, attempt); slot.thread.load() == thread) return &slot;
  }
  return nullptr;
}

// The first signal comes from a single shot, since a timer cannot be set to have come due already.
uint32_t NewbornTimers::take_due(pid_t thread, const siginfo_t& info) {
  Slot& slot = *static_cast<Slot*>(info.si_value.sival_ptr);
  if (slot.thread.load() != thread || !slot.timer) return 0;
  uint64_t due = 1 + info.si_overrun;
  if (slot.intervals.load() == 0) {
    const uint64_t interval = interval_.load();
    const uint64_t passed = slot.inherited + resident::read_clock(CLOCK_THREAD_CPUTIME_ID);
    due = std::min<uint64_t>(passed / interval, UINT32_MAX);
    slot.timer->set(std::max(interval - (passed % interval), CpuTimer::kSoonest), interval);
  }
  slot.intervals.fetch_add(due);
  return static_cast<uint32_t>(due);
}

}  // namespace belay::sources
