#include "agent/profile/readers/reweigher.h"

#include <gtest/gtest.h>

namespace belay::profile {
namespace {

TEST(Reweigher, AWaitThatWasCutBeforeItsThresholdKeepsItsWholeWeight) {
  SamplingSettings own{.events = {Metric::kLock}};
  own.interval_of(Metric::kLock) = 1000;
  Reweigher reweigher(own);
  const auto piece = [&](uint64_t began, uint64_t from, uint64_t until) {
    record::SampleRecord sample{.time = from,
                                .weight = until - from,
                                .detail = until - began,
                                .count = 1,
                                .thread = 7,
                                .event = record::Event::kMonitor};
    return reweigher.takes(sample) ? sample.weight : 0;
  };
  EXPECT_EQ(piece(100, 100, 500), 0);
  EXPECT_EQ(piece(100, 500, 1000), 0);
  EXPECT_EQ(piece(100, 1000, 1300), 1200);
  EXPECT_EQ(piece(100, 1300, 1350), 50);
  EXPECT_EQ(piece(2000, 2000, 2900), 0);
  EXPECT_EQ(piece(3000, 3000, 4000), 1000);
}

TEST(Reweigher, KeepsTheOverlappingWaitsOfUnmountedThreadsApart) {
  SamplingSettings own{.events = {Metric::kLock}};
  own.interval_of(Metric::kLock) = 1000;
  Reweigher reweigher(own);
  const auto piece = [&](uint64_t began, uint64_t from, uint64_t until, uint32_t threads) {
    record::SampleRecord sample{.time = from,
                                .weight = (until - from) * threads,
                                .detail = until - began,
                                .count = threads,
                                .thread = record::kUnmountedThreads,
                                .event = record::Event::kPark};
    return reweigher.takes(sample) ? sample.weight : 0;
  };
  EXPECT_EQ(piece(100, 100, 500, 1), 0);
  EXPECT_EQ(piece(200, 200, 500, 3), 0);
  EXPECT_EQ(piece(100, 500, 1500, 1), 1400);
  EXPECT_EQ(piece(200, 500, 1500, 3), 3900);
}

}  // namespace
}  // namespace belay::profile
