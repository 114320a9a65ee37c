#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

namespace belay::sources {

// Chooses how many events one thread may have between signals, so that it gets on with its work. Short bursts
// keep the least period. Signal-safe, and for that thread alone.
class Throttle {
 public:
  explicit Throttle(uint64_t least = 1) : least_(least), period_(least) {}

  uint64_t period() const { return period_; }

  void on_signal(uint64_t began, uint64_t ended) {
    // One slow sample alone is more likely to have been preempted.
    const uint64_t took = std::min(ended - began, std::exchange(last_took_, ended - began));
    if (booked_until_ < began)
      period_ = began - booked_until_ > kBurst ? least_ : std::max(least_, period_ / 2);
    booked_until_ = std::max(booked_until_, began) + std::max(kLeastGap, kGapPerSample * took);
    if (booked_until_ <= ended + kBurst) return;
    period_ = std::min(period_ * 2, kLongestPeriod);
    booked_until_ = ended + (kBurst * 3 / 4);
  }

 private:
  static constexpr uint64_t kLeastGap = 200'000;
  static constexpr uint64_t kGapPerSample = 4;
  static constexpr uint64_t kBurst = 1000 * kLeastGap;
  static constexpr uint64_t kLongestPeriod = uint64_t{1} << 40;

  uint64_t least_;
  uint64_t period_;
  uint64_t last_took_ = 0;
  uint64_t booked_until_ = 0;  // When the signals so far would have been due, at the rate that is allowed.
};

// A breakpoint costs its thread microseconds at every hit, sampled or not, so no period can make it cheap.
class HitAllowance {
 public:
  static constexpr uint64_t kPerSecond = 50'000;
  static constexpr uint64_t kBurst = 250'000;

  // Takes the thread's count so far, and what gives the time that it has waited for a CPU. That time earns
  // nothing, or a busy machine would hide the stall.
  bool is_exceeded(uint64_t hits, uint64_t now, auto time_queued) {
    constexpr uint64_t kGap = 1'000'000'000 / kPerSecond;
    constexpr uint64_t kWorthAsking = 100;
    const uint64_t passed = now - std::exchange(seen_at_, now);
    const uint64_t queued = hits - seen_ >= kWorthAsking ? time_queued() : queued_;
    const uint64_t allowed = (passed - std::min(passed, queued - std::exchange(queued_, queued))) / kGap;
    excess_ += hits - std::exchange(seen_, hits);
    excess_ -= std::min(excess_, allowed);
    return excess_ > kBurst;
  }

 private:
  uint64_t seen_ = 0;
  uint64_t seen_at_ = 0;
  uint64_t queued_ = 0;
  uint64_t excess_ = 0;
};

}  // namespace belay::sources
