#include "agent/sources/counter/throttle.h"

#include <gtest/gtest.h>

namespace belay::sources {
namespace {

constexpr uint64_t kOneSecond = 1'000'000'000;

// The share of the time that goes to samples, on a thread with an event every microsecond.
double share_sampling(Throttle& throttle, uint64_t& now, uint64_t sample_ns) {
  uint64_t sampling = 0;
  for (const uint64_t end = now + (10 * kOneSecond); now < end; sampling += sample_ns) {
    now += (throttle.period() * 1000) + sample_ns;
    throttle.on_signal(now - sample_ns, now);
  }
  return static_cast<double>(sampling) / (10 * kOneSecond);
}

TEST(Throttle, KeepsAHotThreadWorkingAndLetsGoAfterwards) {
  for (const auto& [sample_ns, most] : {std::pair(10'000U, 0.06), std::pair(5'000'000U, 0.3)}) {
    Throttle throttle(3);
    uint64_t now = kOneSecond;
    EXPECT_LT(share_sampling(throttle, now, sample_ns), most);
    throttle.on_signal(now + kOneSecond, now + kOneSecond + 10'000);
    EXPECT_EQ(throttle.period(), 3);
  }
}

TEST(HitAllowance, IsExceededOnlyByALongBurst) {
  HitAllowance allowance;
  const auto never = [] { return uint64_t{0}; };
  for (uint64_t second = 1; second <= 100; ++second)
    EXPECT_FALSE(allowance.is_exceeded(second * 49'000, second * kOneSecond, never));
  EXPECT_FALSE(allowance.is_exceeded(5'100'000, 101 * kOneSecond, never));
  EXPECT_TRUE(allowance.is_exceeded(5'300'000, 102 * kOneSecond, never));
}

TEST(HitAllowance, EarnsNothingWhileTheThreadWaitsForACpu) {
  HitAllowance allowance;
  bool exceeded = false;
  for (uint64_t second = 1; second <= 10; ++second)
    exceeded = allowance.is_exceeded(second * 40'000, second * kOneSecond,
                                     [&] { return second * kOneSecond * 9 / 10; });
  EXPECT_TRUE(exceeded);
}

}  // namespace
}  // namespace belay::sources
