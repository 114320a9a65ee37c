#include "agent/sources/lock/waiters.h"

#include <gmock/gmock.h>

#include <memory>
#include <string>
#include <thread>
#include <vector>

namespace belay::sources {
namespace {

using testing::UnorderedElementsAre;

constexpr uint64_t kTime = 1'000'000;

Wait wait_for(std::string_view name) { return {{hotspot::Lock::Kind::kMonitor, Address(name.size())}, name}; }

class WaitersTest : public testing::Test {
 protected:
  std::vector<std::string> names() const {
    std::vector<std::string> found;
    waiters->for_each([&](const Wait& wait) { return found.emplace_back(wait.class_name()), true; });
    return found;
  }

  std::unique_ptr<Waiters> waiters = std::make_unique<Waiters>();
};

TEST_F(WaitersTest, KeepsApartWaitsThatBeginAtTheSameTime) {
  const uint64_t first = waiters->enter(kTime, wait_for("a")).value_or(0);
  const uint64_t second = waiters->enter(kTime, wait_for("b")).value_or(0);
  waiters->leave(kTime + Waiters::kCapacity);
  EXPECT_THAT(names(), UnorderedElementsAre("a", "b"));
  waiters->leave(first);
  EXPECT_THAT(names(), UnorderedElementsAre("b"));
  waiters->clear();
  ASSERT_TRUE(waiters->enter(second + Waiters::kCapacity, wait_for("c")));
  waiters->leave(second);
  EXPECT_THAT(names(), UnorderedElementsAre("c"));
}

TEST_F(WaitersTest, RefusesAWaitWhenFull) {
  for (uint64_t i = 0; i < Waiters::kCapacity; ++i) ASSERT_TRUE(waiters->enter(kTime + i, wait_for("a")));
  EXPECT_FALSE(waiters->enter(2 * kTime, wait_for("b")));
}

TEST_F(WaitersTest, NeverShowsHalfOfAWait) {
  std::atomic<uint64_t> clock{kTime};
  const auto come_and_go = [&](const std::stop_token& stop, const std::string& name) {
    while (!stop.stop_requested()) {
      const auto key = waiters->enter(clock += Waiters::kCapacity, wait_for(name));
      std::this_thread::yield();
      waiters->leave(key.value_or(0));
    }
  };
  const std::jthread one(come_and_go, std::string(200, 'a'));
  const std::jthread other(come_and_go, std::string(100, 'b'));
  for (int seen = 0; seen < 2000;) {
    waiters->for_each([&](const Wait& wait) {
      const size_t size = wait.lock.address.value();
      EXPECT_EQ(wait.class_name(), std::string(size, size == 200 ? 'a' : 'b'));
      return ++seen != 0;
    });
  }
}

}  // namespace
}  // namespace belay::sources
