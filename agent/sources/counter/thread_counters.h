#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "agent/sources/counter/throttle.h"
#include "agent/sources/cpu/perf_event.h"

namespace belay::sources {

// One thread's perf event. Samples take their weight from its count, so a signal that is late, merged or put
// off loses nothing. The thread itself or the worker opens it, and only the worker closes it.
struct ThreadCounter {
  std::atomic<pid_t> thread{0};     // Negative once it has died.
  std::atomic<int> descriptor{-1};  // Set last: until then the rest is its opener's.
  std::optional<PerfEvent> event;
  bool may_be_closed = false;          // By a program with no JVM, which may close all that it did not open.
  std::atomic<uint64_t> accounted{0};  // The part of the count that was recorded, or was the profiler's.

  // The thread's.
  Throttle throttle;
  uint64_t period = 0;  // As the kernel has it.
  uint32_t samples = 0;
  // The worker's.
  HitAllowance allowance;

  // Signal-safe.
  bool is_open() const { return descriptor.load() >= 0; }
  uint64_t count() const;
  // The whole intervals by which `count` is ahead, which the caller must then record.
  uint64_t take_due(uint64_t count, uint64_t interval);
};

class ThreadCounters {
 public:
  // Signal-safe. Null unless it is open.
  ThreadCounter* find(pid_t thread);
  // Null if the thread has one already, and then errno is EEXIST, or if there is no room.
  ThreadCounter* claim(pid_t thread);
  auto& all() { return slots_; }

 private:
  static constexpr size_t kProbes = 16;

  ThreadCounter& probe(pid_t thread, size_t attempt) {
    return slots_[(static_cast<size_t>(thread) + (attempt * attempt)) % slots_.size()];
  }

  std::array<ThreadCounter, 4093> slots_;
};

}  // namespace belay::sources
