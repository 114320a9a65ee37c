#pragma once

// A Java thread's allocation buffer (TLAB), its count of allocated bytes and its part of the JVM's sampler.

#include <cstdint>
#include <optional>

#include "agent/hotspot/reader.h"
#include "agent/hotspot/vm.h"

namespace belay::sources {

struct Tlab {
  uint64_t allocated = 0;  // By the thread in all its life, as ThreadMXBean counts.
  uint64_t free = 0;
  bool exists = false;  // Each collection takes it away.
};

// `thread` is a JavaThread. Signal-safe, but for `find` and `give_up_if_filled`.
class Tlabs {
 public:
  static Result<Tlabs> find(const hotspot::Vm& vm);

  // At the instant when the buffer is given up, its bytes can count twice.
  std::optional<Tlab> read(Address thread) const {
    constexpr int kAttempts = 4;
    hotspot::Reader<SafeAccess> read;
    Tlab tlab;
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      const uint64_t earlier = read.u64(thread + allocated_);
      order_reads();
      const uint64_t start = read.u64(thread + start_);
      order_reads();
      const uint64_t top = read.u64(thread + top_);
      const uint64_t end = read.u64(thread + end_);
      order_reads();
      tlab = {.allocated = earlier};
      if (read.u64(thread + start_) != start || read.u64(thread + allocated_) != earlier) continue;
      if (start != 0 && start <= top && top <= end)
        tlab = {.allocated = earlier + (top - start), .free = end - top, .exists = true};
      break;
    }
    return read.failed() ? std::nullopt : std::optional(tlab);
  }

  bool refilled_since_collection(Address thread) const {
    return hotspot::Reader<SafeAccess>().i32(thread + refills_) != 0;
  }

  // The JVM touches these fields only on their own thread and at safepoints, so call them there. The size is
  // changed at safepoints too, so its thread must be inside the JVM, where it holds them off.
  uint64_t next_size(Address thread) const { return load(thread + desired_words_) * kWordSize; }
  void set_next_size(Address thread, uint64_t bytes) const {
    store(thread + desired_words_, bytes / kWordSize);
  }
  bool has_sampler_gap() const { return gap_ != hotspot::kAbsent; }
  void set_sampler_gap(Address thread, uint64_t bytes) const { store(thread + gap_, bytes); }

  // Only at a safepoint. The thread's next allocation goes to the sampler, as it does at a sample point.
  void put_sample_point_at_top(Address thread) const {
    if (!given_up_concurrently_ && read(thread).value_or(Tlab{}).exists)
      store(thread + end_, load(thread + top_));
  }
  // Only at a safepoint on JDK 8, which has no sample points. The thread's next allocation asks for a new
  // buffer.
  void give_up_if_filled(Address thread) const;

 private:
  static uint64_t load(Address field) {
    return __atomic_load_n(&hotspot::static_value<uint64_t>(field), __ATOMIC_RELAXED);
  }
  static void store(Address field, uint64_t value) {
    __atomic_store_n(&hotspot::static_value<uint64_t>(field), value, __ATOMIC_RELAXED);
  }

  int allocated_ = 0;
  int start_ = 0;
  int top_ = 0;
  int end_ = 0;
  int desired_words_ = 0;
  int refills_ = 0;
  int array_length_ = 0;
  int gap_ = hotspot::kAbsent;
  bool given_up_concurrently_ = false;
};

// ZGC and Shenandoah, whose threads go on working through a safepoint, and whose pauses are parts of a cycle.
bool collects_concurrently(const hotspot::Vm& vm);

}  // namespace belay::sources
