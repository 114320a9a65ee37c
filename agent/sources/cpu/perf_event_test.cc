#include "agent/sources/cpu/perf_event.h"

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "agent/resident/clock.h"
#include "agent/resident/task.h"

namespace belay::sources {
namespace {

constexpr uint64_t kMillisecond = 1'000'000;
constexpr int kIgnoredSignal = SIGURG;

void burn(uint64_t nanoseconds) {
  const uint64_t end = resident::read_clock(CLOCK_THREAD_CPUTIME_ID) + nanoseconds;
  while (resident::read_clock(CLOCK_THREAD_CPUTIME_ID) < end) {
  }
}

class PerfEventTest : public testing::Test {
 protected:
  void SetUp() override {
    event = PerfEvent::open(resident::current_task(), PerfEvent::kShortestFirstPeriod, true, budget);
    if (event == nullptr) GTEST_SKIP() << "needs perf events with kernel frames: " << std::strerror(errno);
  }

  uint64_t take_periods() const {
    uint64_t periods = 0;
    for (PerfEvent::Overflow overflow; event->take_overflow(overflow);) periods += overflow.count;
    return periods;
  }

  // The ring holds 256 records at most.
  void overfill_ring() const { burn(2000 * PerfEvent::kShortestFirstPeriod); }

  uint64_t next_overflow() const {
    PerfEvent::Overflow overflow;
    while (!event->take_overflow(overflow) || overflow.count == 0) burn(kMillisecond);
    return overflow.count;
  }

  Budget budget{1 << 20};
  std::unique_ptr<PerfEvent> event;
};

TEST_F(PerfEventTest, CountsTheFirstPeriodOnceHoweverLateTheAnswer) {
  event->start(kIgnoredSignal);
  overfill_ring();
  event->stop();
  event->continue_with(kMillisecond);
  EXPECT_EQ(take_periods(), 1U);

  event->start(kIgnoredSignal);
  EXPECT_EQ(next_overflow(), 1U) << "the repeats that found the ring full were counted";
}

TEST_F(PerfEventTest, CountsLaterPeriodsThatFindTheRingFull) {
  event->continue_with(PerfEvent::kShortestFirstPeriod);
  event->start(kIgnoredSignal);
  overfill_ring();
  event->stop();
  EXPECT_GT(take_periods(), 1U);

  event->start(kIgnoredSignal);
  EXPECT_GT(next_overflow(), 1U);
}

// A thread can end, and its id be reused, before the worker gets to it.
TEST_F(PerfEventTest, TakesAnotherProcessForAThreadThatHasEnded) {
  const pid_t stranger = fork();
  ASSERT_GE(stranger, 0);
  if (stranger == 0) _exit(pause());
  for (const bool with_kernel : {true, false}) {
    const auto opened = PerfEvent::open(stranger, kMillisecond, with_kernel, budget);
    EXPECT_EQ(errno, ESRCH);
    EXPECT_EQ(opened, nullptr);
  }
  kill(stranger, SIGKILL);
  waitpid(stranger, nullptr, 0);
}

}  // namespace
}  // namespace belay::sources
