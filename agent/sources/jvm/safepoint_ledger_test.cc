#include "agent/sources/jvm/safepoint_ledger.h"

#include <gtest/gtest.h>

namespace belay::sources {
namespace {

// The JVM's clock began at 1000, and its one safepoint so far ran from 1100 to 1110.
constexpr SafepointCounters kAfterOneSafepoint{
    .at = 2000, .count = 1, .stopped_ns = 10, .running_ns = 100, .ends = 1};

TEST(SafepointLedger, PlacesAPauseExactlyAndLaterSafepointsByIt) {
  SafepointLedger ledger(kAfterOneSafepoint);
  EXPECT_FALSE(ledger.advance({2053, 2, 13, 1040, 1}, true, 0));
  const auto stop = [](uint64_t time, uint64_t length) {
    return record::JvmEvent::stop(record::JvmEvent::Kind::kSafepoint, time, length);
  };
  EXPECT_EQ(ledger.advance({2100, 2, 40, 1040, 2}, false, 25), stop(2050, 30));
  EXPECT_FALSE(ledger.advance({2200, 2, 40, 1040, 2}, false, 0));
  EXPECT_EQ(ledger.advance({2300, 3, 45, 1180, 3}, false, 0), stop(2220, 5));
}

TEST(SafepointLedger, CountsOnceOneThatIsUnknowinglyInProgress) {
  SafepointLedger ledger(kAfterOneSafepoint);
  const auto first = ledger.advance({2100, 3, 15, 1080, 2}, false, 0);
  const auto rest = ledger.advance({3000, 3, 815, 1080, 3}, false, 0);
  ASSERT_TRUE(first && rest);
  EXPECT_EQ(first->count + rest->count, 2);
  EXPECT_EQ(first->amount + rest->amount, 805);
  EXPECT_EQ(rest->most, 800);
  EXPECT_EQ(rest->time, 2100);
}

}  // namespace
}  // namespace belay::sources
