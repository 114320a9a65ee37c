#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <span>

#include "agent/resident/clock.h"
#include "agent/resident/native_watch.h"
#include "safety/hash.h"

namespace belay::sources {

// Chooses allocations, and weighs them so that the expected weight of each is its size.
//
// Each thread's bytes have points at random gaps of a half to one and a half intervals, and a point weighs
// one interval. A block that no gap could span is always taken, at its own size.
class ByteSampler {
 public:
  using Countdown = resident::NativeMemoryWatch::Countdown;

  // For the worker. A thread must begin as it would be found at any later byte: more likely in a long gap.
  void reset(std::span<Countdown> countdowns, uint64_t interval, uint64_t seed) {
    interval = std::min(interval, kLongestInterval);
    interval_.store(interval);
    for (Countdown& countdown : countdowns) {
      countdown.random.store(seed = hash_word(seed, 1), std::memory_order_relaxed);
      uint64_t left = 0;
      while (interval != 0 && (left = 1 + draw(countdown, longest_gap(interval))) > gap(countdown, interval))
        continue;
      countdown.left.store(left, std::memory_order_relaxed);
      countdown.busy_until.store(0, std::memory_order_relaxed);
    }
  }
  uint64_t interval() const { return interval_.load(); }

  // The rest is signal-safe. For an allocation that has reached its countdown.
  uint64_t weigh(Countdown& countdown, uint64_t size) const {
    const uint64_t interval = interval_.load();
    if (size >= longest_gap(interval)) return size;
    uint64_t left = countdown.left.load(std::memory_order_relaxed);
    uint64_t weight = 0;
    for (; left <= size; weight += interval) left += gap(countdown, interval);
    countdown.left.store(left - size, std::memory_order_relaxed);
    return weight;
  }

  // Keeps a thread to about 500 samples a second at the default interval, and more in proportion at a finer
  // one. Beyond a burst of 2,000, it keeps fewer and fewer, and those stand for the others. Zero for those.
  uint64_t limit(Countdown& countdown, uint64_t weight, uint64_t now) const {
    constexpr uint64_t kBurst = 4 * resident::kNanosPerSecond;
    constexpr uint64_t kLongestBacklog = kBurst + (24 * resident::kNanosPerSecond);
    constexpr uint64_t kNanosPerByte = 4;
    constexpr uint64_t kMostNanos = 2'000'000;
    const uint64_t interval = interval_.load();
    const uint64_t backlog =
        std::min(std::max(countdown.busy_until.load(std::memory_order_relaxed), now) - now, kLongestBacklog);
    const uint64_t least = interval << ((std::max(backlog, kBurst) - kBurst) / resident::kNanosPerSecond);
    if (weight < least && draw(countdown, least) >= weight) return 0;
    countdown.busy_until.store(now + backlog + std::min(interval * kNanosPerByte, kMostNanos),
                               std::memory_order_relaxed);
    return std::max(weight, least);
  }

 private:
  static constexpr uint64_t kLongestInterval = uint64_t{1} << 38;

  static uint64_t longest_gap(uint64_t interval) { return interval + (interval / 2); }
  static uint64_t gap(Countdown& countdown, uint64_t interval) {
    return longest_gap(interval) - draw(countdown, (interval / 2 * 2) + 1);
  }
  static uint64_t draw(Countdown& countdown, uint64_t below) {
    const uint64_t state = countdown.random.load(std::memory_order_relaxed) + 1;
    countdown.random.store(state, std::memory_order_relaxed);
    return hash_word(hash_word(0, state), state) % below;
  }

  std::atomic<uint64_t> interval_{0};
};

}  // namespace belay::sources
