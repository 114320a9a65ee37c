#include <gtest/gtest.h>

#include <memory>
#include <thread>
#include <vector>

#include "agent/sources/native/byte_sampler.h"
#include "agent/sources/native/unfreed_blocks.h"
#include "agent/sources/native/unfreed_mappings.h"

namespace belay::sources {
namespace {

using NativeWatch = resident::NativeMemoryWatch;

// As a hook and the source do it together.
uint64_t sampled_bytes(const ByteSampler& sampler, ByteSampler::Countdown& countdown, uint64_t size) {
  if (size >= countdown.left) return sampler.weigh(countdown, size);
  countdown.left -= size;
  return 0;
}

TEST(ByteSampler, GivesEachSizeOfARegularPatternItsBytes) {
  ByteSampler sampler;
  std::array<ByteSampler::Countdown, 1> countdown{};
  sampler.reset(countdown, 1000, 1);
  constexpr std::array<uint64_t, 5> kSizes = {50, 250, 700, 1000, 3000};
  std::array<double, kSizes.size()> sums{};
  for (int round = 0; round < 100'000; ++round) {
    for (size_t i = 0; i < kSizes.size(); ++i)
      sums[i] += static_cast<double>(sampled_bytes(sampler, countdown[0], kSizes[i]));
  }
  for (size_t i = 0; i < kSizes.size(); ++i)
    EXPECT_NEAR(sums[i] / 100'000 / static_cast<double>(kSizes[i]), 1, 0.04) << kSizes[i];
}

TEST(ByteSampler, GivesThreadsThatAllocateLittleTheirShare) {
  ByteSampler sampler;
  std::vector<ByteSampler::Countdown> countdowns(50'000);
  sampler.reset(countdowns, 1000, 1);
  uint64_t sum = 0;
  for (ByteSampler::Countdown& countdown : countdowns) sum += sampled_bytes(sampler, countdown, 200);
  EXPECT_NEAR(static_cast<double>(sum) / 50'000, 200, 8);
}

TEST(ByteSampler, LimitsAFastThreadAndKeepsItsTotal) {
  constexpr uint64_t kMegabyte = 1 << 20;
  constexpr uint64_t kCalls = 600'000;  // In a minute, to which the backlog adds 10 s.
  ByteSampler sampler;
  std::array<ByteSampler::Countdown, 1> countdown{};
  sampler.reset(countdown, kMegabyte / 2, 1);
  uint64_t samples = 0;
  uint64_t sum = 0;
  for (uint64_t call = 0; call < kCalls; ++call) {
    const uint64_t weight = sampler.limit(countdown[0], kMegabyte, call * 100'000);
    samples += weight != 0 ? 1 : 0;
    sum += weight;
  }
  EXPECT_LT(samples, 75 * 500);
  EXPECT_NEAR(static_cast<double>(sum) / kMegabyte, kCalls, kCalls * 0.02);
  EXPECT_EQ(sampler.limit(countdown[0], kMegabyte, 75 * resident::kNanosPerSecond), kMegabyte);
}

TEST(UnfreedBlocks, AreNotLostWhileOthersComeAndGoAndTheWorkerReleasesThem) {
  const auto filter = std::make_unique<NativeWatch::Filter>();
  const auto blocks = std::make_unique<UnfreedBlocks>(*filter);
  std::vector<uintptr_t> addresses;  // Of one bucket.
  for (uintptr_t address = 16; addresses.size() < 3; address += 16) {
    if (NativeWatch::place_of(address, NativeWatch::kFilterBits) == 0) addresses.push_back(address);
  }
  std::atomic<uint64_t> offered{0};
  std::atomic<bool> done{false};
  std::thread worker([&] {
    for (; !done; std::this_thread::yield()) {
      if (const uint64_t both = offered.load(); both != 0) blocks->release(both % 16, both / 16);
    }
  });
  std::vector<std::thread> threads;
  for (uint64_t own = 0; own < addresses.size(); ++own) {
    threads.emplace_back([&, own] {
      for (uint64_t time = own + 1; time < 60'000; time += addresses.size()) {
        const size_t slot = blocks->add(addresses[own], time);
        if (own == 0) offered = (time * 16) + slot;
        ASSERT_TRUE(own == 0 || (blocks->holds(slot, time) &&
                                 (*filter)[NativeWatch::place_in_filter(addresses[own])] != 0));
        blocks->remove(addresses[own]);
        ASSERT_FALSE(blocks->holds(slot, time));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  done = true;
  worker.join();
  for (const uintptr_t address : addresses) EXPECT_EQ((*filter)[NativeWatch::place_in_filter(address)], 0);
}

TEST(UnfreedBlocks, AreRefusedBeforeTheirCountInTheFilterOverflows) {
  const auto filter = std::make_unique<NativeWatch::Filter>();
  const auto blocks = std::make_unique<UnfreedBlocks>(*filter);
  size_t followed = 0;
  for (uintptr_t address = 64, offered = 0; offered < 256; address += 64) {
    if (NativeWatch::place_in_filter(address) != 0) continue;
    followed += blocks->add(address, ++offered) != UnfreedBlocks::kSlots ? 1 : 0;
  }
  EXPECT_EQ(followed, 255);
  EXPECT_EQ((*filter)[0], 255);
}

TEST(UnfreedBlocks, OneWhoseFreeWasMissedGoesWhenItsAddressIsSampledAgain) {
  const auto filter = std::make_unique<NativeWatch::Filter>();
  const auto blocks = std::make_unique<UnfreedBlocks>(*filter);
  const size_t slot = blocks->add(64, 1);
  EXPECT_TRUE(blocks->holds(blocks->add(64, 2), 2));
  EXPECT_FALSE(blocks->holds(slot, 1));
}

TEST(UnfreedMappings, GoInPartsAndGiveTheirSlotToTheNext) {
  const auto mappings = std::make_unique<UnfreedMappings>();
  const size_t slot = mappings->add(12'000, 4800, 1);
  EXPECT_FALSE(mappings->remove(11'000, 1000) || mappings->remove(16'800, 1000));
  for (int twice = 0; twice < 2; ++twice) EXPECT_TRUE(mappings->remove(13'200, 1200));
  EXPECT_EQ(mappings->part_left(slot, 4800), 3600);
  mappings->remove(0, 15'600);
  EXPECT_EQ(mappings->part_left(slot, 4800), 1200);
  mappings->remove(15'600, 9000);
  EXPECT_FALSE(mappings->holds(slot, 1));
  EXPECT_EQ(mappings->add(50'000, 4800, 2), slot);
  mappings->release(slot, 1);
  EXPECT_EQ(mappings->part_left(slot, 4800), 4800);
}

}  // namespace
}  // namespace belay::sources
