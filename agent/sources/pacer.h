#pragma once

#include <sys/types.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "agent/resident/clock.h"

namespace belay::sources {

inline constexpr uint64_t kLongestPutOff = 200'000'000;  // A rest, and the sample before it.

// Keeps a source's samples to a quarter of each thread's time. Otherwise a sample that outlasts the interval
// leaves the next signal pending, and the thread never gets further. The rest grows with the sample, since
// much of a short one would go to the kernel's delivery of signals.
class Pacer {
 public:
  // Signal-safe. Calls take(count), with the counts that were put off added, unless the thread is resting.
  template <typename Take, typename Clock = decltype(&resident::now)>
  void sample(pid_t thread, uint32_t count, Take take, Clock now = &resident::now) {
    Slot* slot = find(thread);
    const uint64_t began = now();
    if (slot != nullptr && began < slot->rests_until.load()) {
      slot->put_off.fetch_add(count);
      return;
    }
    take(count + (slot != nullptr ? slot->put_off.exchange(0) : 0));
    const uint64_t ended = now();
    const auto took = static_cast<uint32_t>(std::min(ended - began, kLongestSample));
    slot = find(thread);
    if (slot == nullptr && took > kQuickSample) slot = claim(thread);
    if (slot == nullptr) return;
    // One slow sample alone is more likely to have been preempted.
    const uint32_t usual = std::min(took, slot->last_took.exchange(took));
    slot->rests_until.store(ended + (kRestPerSample * usual));
  }

  // The counts that were put off and never taken, of all threads.
  uint32_t take_leftovers() {
    uint32_t count = evicted_.exchange(0);
    for (Slot& slot : slots_) count += slot.put_off.exchange(0);
    return count;
  }

  // The same, of a thread that has ended and of those whose slots were taken.
  uint32_t take_leftovers(pid_t thread) {
    Slot* slot = find(thread);
    return evicted_.exchange(0) + (slot != nullptr ? slot->put_off.exchange(0) : 0);
  }

 private:
  static constexpr uint64_t kRestPerSample = 3;
  static constexpr uint64_t kQuickSample = 25'000;  // Its rest would end within the shortest interval.
  static constexpr uint64_t kLongestSample = 50'000'000;
  static constexpr size_t kSlots = 512;
  static constexpr size_t kProbes = 8;

  // A thread gets one with its first slow sample, among the kProbes from its id on.
  struct Slot {
    std::atomic<pid_t> thread{0};
    std::atomic<uint32_t> last_took{0};
    std::atomic<uint32_t> put_off{0};
    std::atomic<uint64_t> rests_until{0};
  };

  Slot& probe(pid_t thread, size_t attempt) {
    return slots_[(static_cast<size_t>(thread) + attempt) % kSlots];
  }

  Slot* find(pid_t thread) {
    for (size_t attempt = 0; attempt < kProbes; ++attempt) {
      if (Slot& slot = probe(thread, attempt); slot.thread.load() == thread) return &slot;
    }
    return nullptr;
  }

  // From the thread whose rest ends first. Null if another is first. `last_took` stays, so that slow threads
  // which keep taking each other's slots still rest.
  Slot* claim(pid_t thread) {
    Slot* oldest = &probe(thread, 0);
    for (size_t attempt = 1; attempt < kProbes; ++attempt) {
      Slot& slot = probe(thread, attempt);
      if (slot.rests_until.load() < oldest->rests_until.load()) oldest = &slot;
    }
    pid_t owner = oldest->thread.load();
    if (!oldest->thread.compare_exchange_strong(owner, thread)) return nullptr;
    evicted_.fetch_add(oldest->put_off.exchange(0));
    return oldest;
  }

  std::array<Slot, kSlots> slots_;
  std::atomic<uint32_t> evicted_{0};
};

}  // namespace belay::sources
