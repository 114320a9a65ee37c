#include "agent/sources/trace/throttle.h"

#include <gtest/gtest.h>

#include <vector>

namespace belay::sources {
namespace {

// Returns how many of the calls were taken.
uint64_t offer_calls(CallThrottle& throttle, CallThrottle::Meter& meter, uint64_t calls) {
  uint64_t taken = 0;
  for (uint64_t call = 0; call < calls; call += uint64_t{1} << meter.shift.load(), ++taken)
    throttle.spend(meter, 1);
  return taken;
}

TEST(CallThrottle, TakesEveryCallWithinItsShareAndFewOfAFlood) {
  CallThrottle throttle(1000);
  CallThrottle::Meter meter;
  EXPECT_EQ(offer_calls(throttle, meter, 999), 999);
  EXPECT_EQ(meter.shift.load(), 0);
  EXPECT_LT(offer_calls(throttle, meter, 1'000'000'000), 21'000);
}

TEST(CallThrottle, HotMethodsShareOneBudgetAndRecoverWhenTheyCool) {
  CallThrottle throttle(1000);
  std::vector<CallThrottle::Meter> meters(20);
  const auto period = [&](uint64_t calls) {
    uint64_t taken = 0;
    for (CallThrottle::Meter& meter : meters) taken += offer_calls(throttle, meter, calls);
    throttle.end_period();
    for (CallThrottle::Meter& meter : meters) throttle.relax(meter);
    return taken;
  };
  for (int i = 0; i < 5; ++i) period(1'000'000);
  EXPECT_LE(period(1'000'000), 1500);
  period(0);
  EXPECT_EQ(period(10), 200);
}

}  // namespace
}  // namespace belay::sources
