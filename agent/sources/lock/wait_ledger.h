#pragma once

// How much of each thread's wait has been counted. A waiting thread and the worker both take time from here,
// each with one atomic step, so that none is counted twice. Lock-free.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "safety/address.h"
#include "safety/hash.h"

namespace belay::sources {

// As the time at which a wait began: before the session, and so taken to be longer than any threshold.
inline constexpr uint64_t kLongAgo = 1;

// About how long a thread takes to wake, which is the least that a wait can last.
inline constexpr uint64_t kShortestWait = 100'000;
// One in progress is recorded in pieces of this length, while a crash would otherwise hide it.
inline constexpr uint64_t kLongWait = 2'000'000'000;

// For a wait that only looks have seen. On average it is first seen halfway through, or sooner if it is long.
constexpr uint64_t likely_length(uint64_t began, uint64_t first_seen, uint64_t last_seen, uint64_t until) {
  return std::min(until - began, began == kLongAgo ? until : (2 * (last_seen - first_seen)) + kShortestWait);
}

// Its key is a JavaThread, or a virtual thread's id.
class WaitLedger {
 public:
  static constexpr size_t kCapacity = 8192;

  struct Entry {
    // The thread opens these when it announces a wait.
    std::atomic<uint64_t> key{0};        // The time that it keeps, and brings back at the end.
    std::atomic<uint64_t> began{0};      // Earlier than that, if it has parked for the same lock before.
    std::atomic<uint64_t> announced{0};  // Counted up to here. Zero when no wait is open.
    // The worker opens this for a wait that was never announced.
    std::atomic<uint64_t> adopted{0};
    // What the thread's last park leaves for the next, should that turn out to be part of the same wait.
    std::atomic<uint64_t> resume_from{0};
    std::atomic<uint32_t> node{0};
    std::atomic<bool> ends_soon{false};
  };

  Entry* find(Address thread) {
    for (size_t probe = 0; probe < kMostProbes; ++probe) {
      const size_t place = place_of(thread, probe);
      if (threads_[place].load(std::memory_order_acquire) == thread) return &entries_[place];
    }
    return nullptr;
  }

  // Null when there is no room.
  Entry* find_or_add(Address thread) {
    if (Entry* found = find(thread)) return found;
    for (size_t probe = 0; probe < kMostProbes; ++probe) {
      const size_t place = place_of(thread, probe);
      Address there;
      if (threads_[place].compare_exchange_strong(there, thread) || there == thread) return &entries_[place];
    }
    return nullptr;
  }

  // On the thread itself. What was adopted stays, since the worker may have yet to count the last of it.
  void remove(Address thread) {
    while (Entry* entry = find(thread)) {
      entry->announced.store(0);
      entry->node.store(0);
      threads_[entry - entries_.data()].store(Address());
    }
  }

  // For when threads, or the waits of virtual ones, may have ended unreported.
  template <typename Gone>
  void remove_if(Gone is_gone) {
    for (const std::atomic<Address>& thread : threads_) {
      if (const Address key = thread.load(); key && is_gone(key)) remove(key);
    }
  }

 private:
  static constexpr size_t kMostProbes = 32;

  static size_t place_of(Address thread, size_t probe) {
    return ((hash_word(0, thread.value()) >> 32) + probe) % kCapacity;
  }

  std::array<std::atomic<Address>, kCapacity> threads_{};
  std::array<Entry, kCapacity> entries_{};
};

}  // namespace belay::sources
