#include "safety/mapping.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "safety/safe_access.h"
#include "safety/standalone_fault_handler.h"

namespace belay {
namespace {

constexpr size_t kPage = 4096;

TEST(Budget, GrantsUpToItsLimitExactly) {
  Budget budget(100);
  EXPECT_TRUE(budget.try_take(60));
  EXPECT_FALSE(budget.try_take(41));
  EXPECT_FALSE(budget.try_take(SIZE_MAX - 10));
  EXPECT_TRUE(budget.try_take(40));
  budget.give_back(30);
  EXPECT_EQ(budget.used(), 70);
  EXPECT_EQ(budget.available(), 30);
}

TEST(Budget, HasNothingAvailableWhenOverdrawn) {
  Budget budget(100);
  budget.take(150);
  EXPECT_EQ(budget.available(), 0);
  EXPECT_FALSE(budget.try_take(1));
  budget.set_limit(160);
  EXPECT_EQ(budget.available(), 10);
}

TEST(Budget, RacingThreadsGetAllOfItAndNoMore) {
  constexpr size_t kLimit = 100'000;
  Budget budget(kLimit);
  std::atomic<size_t> granted = 0;
  std::vector<std::jthread> threads;
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      while (!budget.try_take(kLimit + 1) && budget.try_take(1)) ++granted;
    });
  }
  threads.clear();
  EXPECT_EQ(granted, kLimit);
}

class MapperTest : public testing::Test {
 protected:
  MapperTest() { install_standalone_fault_handler(); }

  std::byte* map_and_release() { return mapper.map(kPage)->bytes().data(); }

  Budget budget{4 * kPage};
  Mapper mapper{budget};
};

TEST_F(MapperTest, ChargesZeroedPagesToTheBudgetWhileTheyLive) {
  {
    const auto mapping = mapper.map(3 * kPage);
    EXPECT_EQ(std::ranges::count(mapping->bytes(), std::byte{0}), 3 * kPage);
    EXPECT_EQ(mapper.map(2 * kPage).error().message, "the memory limit is spent");
    EXPECT_EQ(budget.used(), 3 * kPage);
  }
  EXPECT_EQ(budget.used(), 0);
}

TEST_F(MapperTest, AFailedMappingCostsNothingAndSaysWhy) {
  EXPECT_EQ(mapper.map(kPage, INT32_MAX).error().message, "mmap failed: Bad file descriptor");
  EXPECT_EQ(budget.used(), 0);
}

TEST_F(MapperTest, AFileKeepsWhatWasWrittenToItsMapping) {
  const int file = memfd_create("shared", 0);
  ASSERT_EQ(ftruncate(file, kPage), 0);
  mapper.map(kPage, file)->bytes()[7] = std::byte{42};
  char stored = 0;
  EXPECT_EQ(pread(file, &stored, 1, 7), 1);
  EXPECT_EQ(stored, 42);
  close(file);
}

TEST_F(MapperTest, ReleasedAddressesFaultAndAreNotReusedDuringQuarantine) {
  std::byte* first = map_and_release();
  const auto reserved = [&] { return msync(first, kPage, MS_ASYNC) == 0; };
  for (size_t i = 0; i < Mapper::kQuarantined; ++i) {
    EXPECT_TRUE(reserved());
    const auto successor = mapper.map(kPage);
    EXPECT_NE(successor->bytes().data(), first);
    EXPECT_FALSE(SafeAccess::load<char>(Address::of(first)));
  }
  EXPECT_FALSE(reserved());
}

}  // namespace
}  // namespace belay
