#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "agent/resident/clock.h"

namespace belay::sources {

// Chooses the stride: how many samples each captured allocation stands for, so that there are about a hundred
// captures a second however fast the program allocates. For the worker.
class AllocPace {
 public:
  AllocPace(uint64_t interval, uint64_t now) : interval_(std::max<uint64_t>(interval, 1)), last_(now) {}

  // `bytes` have been allocated since the last call. A burst of a moment barely changes the result.
  uint32_t stride_after(uint64_t bytes, uint64_t now) {
    constexpr double kCapturesPerSecond = 100;
    constexpr double kMemorySeconds = 2;
    constexpr double kLongestStride = 1024;
    const double seconds = static_cast<double>(now - std::exchange(last_, now)) / resident::kNanosPerSecond;
    const double kept = std::exp(-seconds / kMemorySeconds);
    samples_ = (samples_ * kept) + (static_cast<double>(bytes) / static_cast<double>(interval_));
    seconds_ = (seconds_ * kept) + seconds;
    const double stride = seconds_ > 0 ? std::round(samples_ / seconds_ / kCapturesPerSecond) : 1;
    return static_cast<uint32_t>(std::clamp(stride, 1.0, kLongestStride));
  }

 private:
  uint64_t interval_;
  uint64_t last_;
  double samples_ = 0;
  double seconds_ = 0;
};

}  // namespace belay::sources
