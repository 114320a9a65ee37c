#include "agent/profile/model/thinning.h"

#include <gtest/gtest.h>

#include <random>

#include "agent/profile/views/period.h"

namespace belay::profile {
namespace {

using record::Event;

constexpr uint64_t kSecond = 1'000'000'000;
constexpr uint64_t kTick = kSecond / 100;

// As a session does: whenever the logs are full, they are thinned to half.
class ThinningTest : public testing::Test {
 protected:
  void add(Sample sample) {
    sample.time = now;
    logs[static_cast<size_t>(sample.event)].append(sample);
    if (thinnable_entries(logs) > room) merged_until = thin(logs, now, {room / 2});
    if (thinnable_entries(logs) > room) std::abort();  // Or the test would thin for ever.
  }

  SampleTotals sum(Event event, const std::function<bool(const Sample&)>& wanted) const {
    SampleTotals totals;
    logs[static_cast<size_t>(event)].for_each([&](const Sample& sample) {
      if (wanted(sample)) totals.add(sample);
    });
    return totals;
  }

  size_t room = 20'000;
  uint64_t now = kSecond;
  uint64_t merged_until = 0;
  StackId stacks = 100;
  SampleLogs logs;
};

TEST_F(ThinningTest, KeepsTotalsAndTheNewestSamples) {
  for (int i = 0; i < 300'000; ++i, now += kTick)
    add({.stack = ++stacks, .thread = 1U + (i % 7), .weight = kTick});
  const SampleTotals all = sum(Event::kCpu, [](const Sample&) { return true; });
  EXPECT_EQ(all.count, 300'000);
  EXPECT_EQ(all.weight, 300'000 * kTick);
  EXPECT_LT(merged_until, now - (2000 * kTick));
  EXPECT_EQ(
      sum(Event::kCpu, [&](const Sample& sample) { return sample.time > merged_until && sample.count > 1; })
          .count,
      0);
  EXPECT_NEAR(sum(Event::kCpu, [](const Sample& sample) { return sample.thread == 3; }).count, 300'000.0 / 7,
              900);
}

TEST_F(ThinningTest, AFrequentStackKeepsItsExactWeightAmongEndlessNewOnes) {
  for (int i = 0; i < 100'000; ++i, now += kTick) add({.stack = i % 2 == 0 ? 1 : ++stacks, .weight = kTick});
  EXPECT_NEAR(sum(Event::kCpu, [](const Sample& sample) { return sample.stack == 1; }).count, 50'000, 50);
}

TEST_F(ThinningTest, ThreadsKeepTheirOwnTotalsInVeryLittleRoom) {
  room = 1200;
  for (int i = 0; i < 2000; ++i, now += kTick) {
    for (ThreadId thread = 1; thread <= 20; ++thread)
      add({.stack = ++stacks, .thread = thread, .weight = kTick});
  }
  EXPECT_NEAR(sum(Event::kCpu, [](const Sample& sample) { return sample.thread == 3; }).count, 2000, 0);
}

TEST_F(ThinningTest, AnOldSpikeStaysInItsTime) {
  const uint64_t from = 100 * kSecond;
  const uint64_t until = 110 * kSecond;
  for (; now < 600 * kSecond; now += kTick) {
    add({.stack = ++stacks, .thread = 1, .weight = kTick});
    if (now >= from && now < until) add({.stack = ++stacks, .thread = 2, .weight = kTick});
  }
  ASSERT_GT(merged_until, until);
  const auto in_spike = [&](const Sample& sample) { return sample.time >= from && sample.time < until; };
  EXPECT_NEAR(sum(Event::kCpu, in_spike).count, 2000, 60);
}

// As in a JFR session, each sleeper is recorded a few times a second. The busy thread is somewhere else at
// each tick, and its spike has odd stacks.
TEST_F(ThinningTest, AnOldSpikeOfWallTimeStaysInItsTimeBesideManySleepers) {
  constexpr uint64_t kWallTick = 5 * kTick;
  const Period spike{60 * kSecond, 70 * kSecond};
  for (uint32_t tick = 0; now < 600 * kSecond; now += kWallTick, ++tick) {
    const bool spikes = now >= spike.from && now < spike.to;
    add({.event = Event::kWall,
         .stack = 1001 + (2 * (tick * 7 % 300)) - (spikes ? 0U : 1U),
         .thread = 1,
         .weight = kWallTick});
    for (ThreadId thread = 2; thread < 200 && tick % 6 == 0; ++thread)
      add({.event = Event::kWall, .stack = 2, .thread = thread, .count = 6, .weight = 6 * kWallTick});
  }
  ASSERT_GT(merged_until, spike.to);
  std::array<double, 2> seconds{};
  logs[static_cast<size_t>(Event::kWall)].for_each([&](const Sample& sample) {
    const std::optional<Sample> part = part_within(spike, {}, sample);
    if (part && (sample.stack % 2 == 1 || sample.thread == 2))
      seconds[sample.thread - 1] += static_cast<double>(part->weight) / kSecond;
  });
  EXPECT_NEAR(seconds[0], 10, 0.5);
  EXPECT_NEAR(seconds[1], 10, 0.1);
}

TEST_F(ThinningTest, RareStacksKeepTheirSharesOfCountAndOfWeight) {
  std::mt19937 random(1);  // NOLINT(*-msc*)
  SampleTotals slow;
  for (int i = 0; i < 200'000; ++i, now += kTick) {
    const bool is_slow = random() % 10 == 0;
    const Sample wait{.event = Event::kMonitor,
                      .stack = ++stacks,
                      .class_name = is_slow ? 1U : 2U,
                      .weight = (is_slow ? 100'000 : 10'000) * (1 + (random() % 8))};
    if (is_slow) slow.add(wait);
    add(wait);
  }
  const SampleTotals found =
      sum(Event::kMonitor, [](const Sample& sample) { return sample.class_name == 1; });
  EXPECT_NEAR(static_cast<double>(found.count) / slow.count, 1, 0.08);
  EXPECT_NEAR(static_cast<double>(found.weight) / slow.weight, 1, 0.04);
}

// One entry then weighs far more than the time that it covers.
TEST_F(ThinningTest, WaitsOfManyThreadsDoNotReachIntoTheFuture) {
  room = 2000;
  for (; now < 100 * kSecond; now += kSecond) {
    for (ThreadId thread = 1; thread <= 2000; ++thread)
      add({.event = Event::kWall, .thread = thread, .weight = kSecond});
  }
  EXPECT_EQ(sum(Event::kWall, [&](const Sample& sample) { return sample.time + sample.span() > now; }).count,
            0);
  EXPECT_EQ(sum(Event::kWall, [](const Sample&) { return true; }).weight, kSecond * 99 * 2000);
}

}  // namespace
}  // namespace belay::profile
