#include "agent/sources/pacer.h"

#include <gtest/gtest.h>

namespace belay::sources {
namespace {

constexpr uint64_t kMicrosecond = 1'000;
constexpr uint64_t kSlow = 1'000 * kMicrosecond;
constexpr pid_t kThread = 7;

class PacerTest : public testing::Test {
 protected:
  void signal(uint32_t count, uint64_t cost, pid_t thread = kThread) {
    const auto take = [&](uint32_t all) {
      time += cost;
      taken += all;
    };
    pacer.sample(thread, count, take, [&] { return time; });
  }

  void begin_rest(pid_t thread) {
    signal(0, kSlow, thread);
    signal(0, kSlow, thread);
  }

  // Signals that come due during a sample arrive as one, when it ends.
  double share_in_samples(uint64_t interval, uint64_t cost) {
    const uint64_t began = time;
    uint64_t in_samples = 0;
    for (uint64_t due = time; time - began < 1000 * std::max(interval, cost);) {
      time = std::max(time, due);
      const uint64_t delivered = time;
      due = delivered - ((delivered - began) % interval) + interval;
      signal(1, cost);
      in_samples += time - delivered;
    }
    return static_cast<double>(in_samples) / static_cast<double>(time - began);
  }

  Pacer pacer;
  uint64_t time = 1;
  uint64_t taken = 0;
};

TEST_F(PacerTest, LeavesAThreadThreeQuartersOfItsTime) {
  for (const uint64_t interval : {100, 1'000, 4'000}) {
    for (const uint64_t cost : {20, 45, 99, 100, 101, 950, 5'000, 40'000}) {
      EXPECT_LT(share_in_samples(interval * kMicrosecond, cost * kMicrosecond), 0.26)
          << cost << " us a sample, every " << interval;
    }
  }
}

TEST_F(PacerTest, TakesEveryQuickSample) {
  EXPECT_NEAR(share_in_samples(100 * kMicrosecond, 20 * kMicrosecond), 0.2, 0.001);
  EXPECT_EQ(pacer.take_leftovers(), 0U);
}

TEST_F(PacerTest, AddsWhatItPutsOffToTheNextSample) {
  begin_rest(kThread);
  signal(2, kSlow);
  signal(3, kSlow);
  EXPECT_EQ(taken, 0U);
  time += 3 * kSlow;
  signal(1, kSlow);
  EXPECT_EQ(taken, 6U);
  EXPECT_EQ(pacer.take_leftovers(), 0U);
}

TEST_F(PacerTest, DoesNotRestForAPreemption) {
  signal(1, kSlow);
  signal(1, kMicrosecond);
  time += 3 * kMicrosecond;
  signal(1, kSlow);
  time += 3 * kMicrosecond;
  signal(1, kMicrosecond);
  EXPECT_EQ(taken, 4U);
}

TEST_F(PacerTest, KeepsOneThreadsRestFromAllOthers) {
  begin_rest(kThread);
  signal(5, kSlow);
  for (pid_t other = kThread + 1; other <= kThread + 5'000; ++other) signal(1, 100, other);
  signal(1, kSlow);
  EXPECT_EQ(taken, 5'000U);
  EXPECT_EQ(pacer.take_leftovers(), 6U);
}

TEST_F(PacerTest, KeepsAnEndedThreadsCountFromTheNextWithItsId) {
  begin_rest(kThread + 1);
  signal(2, kSlow, kThread + 1);
  begin_rest(kThread);
  signal(5, kSlow);
  EXPECT_EQ(pacer.take_leftovers(kThread), 5U);
  time += 3 * kSlow;
  signal(1, kSlow);
  EXPECT_EQ(taken, 1U);
  EXPECT_EQ(pacer.take_leftovers(), 2U);
}

TEST_F(PacerTest, LosesNoCountAmongMoreSlowThreadsThanItHasRoomFor) {
  for (pid_t thread = 1; thread <= 5'000; ++thread) {
    begin_rest(thread);
    signal(1, kSlow, thread);
  }
  EXPECT_EQ(taken, 0U);
  EXPECT_EQ(pacer.take_leftovers(), 5'000U);
}

TEST_F(PacerTest, RestsAThreadWhoseSlotIsTakenBetweenItsSamples) {
  constexpr pid_t kThreads = 5'000;
  for (pid_t thread = 1; thread <= kThreads; ++thread) signal(0, kSlow, thread);
  for (pid_t thread = 1; thread <= kThreads; ++thread) {
    signal(0, kSlow, thread);
    signal(1, kSlow, thread);
  }
  EXPECT_EQ(taken, 0U);
}

}  // namespace
}  // namespace belay::sources
