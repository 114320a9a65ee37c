#include <gmock/gmock.h>

#include "agent/profile/model/profile.h"
#include "agent/profile/test_support.h"

namespace belay::profile::test {
namespace {

using record::Event;
using testing::ElementsAre;

constexpr uint64_t kMergeSecond = 1000 * kMillisecond;

// Ten seconds from `second` on, with a clock of its own. It has one CPU sample and some live objects.
Profile closed(uint32_t pid, uint64_t second, uint64_t objects) {
  Profile profile;
  profile.info() = example_info();
  profile.info().pid = pid;
  profile.info().start_wall_ns += second * kMergeSecond;
  profile.info().duration_ns = 10 * kMergeSecond;
  Sample sample{.stack = stack_of(profile, {"a/App.main:1", "a/App.at" + std::to_string(second)}),
                .thread = profile.name_thread(7, 1, "of" + std::to_string(pid), true),
                .time = kStart + 1,
                .weight = 5};
  profile.add(sample);
  sample.event = Event::kLive;
  for (uint64_t i = 0; i < objects; ++i) profile.add(sample);
  return profile;
}

TEST(Merge, IntoNothingGivesTheSameProfile) {
  Profile merged;
  merged.merge(example());
  EXPECT_EQ(listing(merged), listing(example()));
  EXPECT_EQ(written(merged, {.format = Format::kJson}), written(example(), {.format = Format::kJson}));
}

TEST(Merge, AddsUpSamplesAndKeepsTheirThreadsAndWallClockTimes) {
  Profile merged = closed(1, 10, 0);
  merged.merge(closed(2, 0, 0));
  merged.merge(closed(2, 0, 0));
  EXPECT_EQ(written(merged, {.format = Format::kCollapsed, .total = true, .threads = true}),
            "[of1 tid=7];a/App.main;a/App.at10 5\n[of2 tid=7];a/App.main;a/App.at0 10\n");
  std::vector<uint64_t> times;
  merged.for_each_sample(Metric::kCpu, [&](const Sample& sample) {
    times.push_back(merged.info().wall_time_of(sample) - kStartWall);
  });
  EXPECT_THAT(times, ElementsAre((10 * kMergeSecond) + 1, 1, 1));
  EXPECT_EQ(merged.info().duration_ns, 20 * kMergeSecond);
}

TEST(Merge, KeepsTheLastSnapshotOfEachProcessInAnyOrderAndGrouping) {
  const std::array parts = {closed(1, 0, 5), closed(1, 10, 7), closed(1, 20, 3), closed(2, 0, 100)};
  std::array<size_t, 4> order = {0, 1, 2, 3};
  for (bool more = true; more; more = std::ranges::next_permutation(order).found) {
    std::array<Profile, 2> halves;
    for (size_t i = 0; i < order.size(); ++i) halves[i / 2].merge(parts[order[i]]);
    halves[0].merge(halves[1]);
    EXPECT_EQ(halves[0].totals(Metric::kLive).count, 103);
    EXPECT_EQ(halves[0].quality().recorded, 4);
  }
}

TEST(Merge, ALaterEmptySnapshotReplacesTheProfilesOwn) {
  Profile merged = closed(1, 0, 5);
  merged.merge(closed(1, 10, 0));
  EXPECT_EQ(merged.totals(Metric::kLive).count, 0);
}

TEST(Merge, SumsCountersButKeepsTheHighestLevel) {
  Profile part = example();
  part.quality().cpu_kernel_ns = 4;
  part.quality().memory_bytes = 9;
  Profile merged;
  merged.merge(part);
  merged.merge(part);
  EXPECT_EQ(merged.quality().cpu_kernel_ns, 8);
  EXPECT_EQ(merged.quality().memory_bytes, 9);
  EXPECT_EQ(merged.quality().attempted, 2 * 127);
  EXPECT_EQ(merged.quality().lost_total(), 2 * 3);
}

}  // namespace
}  // namespace belay::profile::test
