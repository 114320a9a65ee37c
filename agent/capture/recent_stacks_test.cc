#include "agent/capture/recent_stacks.h"

#include <gtest/gtest.h>

#include <memory>

namespace belay::capture {
namespace {

// A frame as HotSpot lays it out, and a name that it leads to.
class RecentStacksTest : public testing::Test {
 protected:
  static constexpr AddressRange kCode{Address(0x1000), Address(0x2000)};

  bool walk(uint64_t now) {
    return recent.remember(pin, start, now, [&](RecentStacks::Stack& kept) {
      std::atomic_signal_fence(std::memory_order_seq_cst);
      const ReadJournal::Memory memory = kept.journal.begin();
      for (const uintptr_t* word : {&stack[2], &stack[1], &stack[0]})
        memory.load<uintptr_t>(Address::of(word));
      std::array<char, 11> copy{};
      memory.copy(Address::of(name.data()), copy.data(), copy.size());
      const AddressRange bounds{Address::of(stack.data()), Address::of(stack.data()).word(4)};
      kept.size = kept.journal.end(bounds, bounds.begin, kCode) ? 1 : 0;
    });
  }

  bool recalls(uint64_t now) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return recent.recall(pin, start, now, [](const RecentStacks::Stack&) {});
  }

  struct alignas(64) Region {
    std::array<std::byte, 200'000> bytes;
  };

  std::array<uintptr_t, 4> stack = {7, 42, 0x1800};  // A local, the saved fp and the return address.
  std::array<char, 11> name = {"Shop.query"};
  WalkStart start{.thread = Address(8), .place = Address(16)};
  Epochs epochs;
  const Pin pin = epochs.pin();
  std::unique_ptr<Region> region = std::make_unique<Region>();
  RecentStacks recent{region->bytes};
};

TEST_F(RecentStacksTest, KeepOnlyWhatRecursAndOnlyForAWhile) {
  EXPECT_FALSE(walk(1));
  EXPECT_FALSE(recalls(2));
  EXPECT_TRUE(walk(2));
  EXPECT_TRUE(recalls(3));
  EXPECT_FALSE(recalls(2 + RecentStacks::kLifetime));
  start.thread = Address(24);
  EXPECT_FALSE(recalls(3));
}

TEST_F(RecentStacksTest, NoticeAnyChangeButToASavedFpThatLedNowhere) {
  walk(1);
  walk(2);
  const auto recalls_changed = [&](auto& part) {
    part ^= 1;
    const bool recalled = recalls(3);
    part ^= 1;
    return recalled;
  };
  EXPECT_TRUE(recalls_changed(stack[1]));
  EXPECT_FALSE(recalls_changed(stack[0]) || recalls_changed(stack[2]));
  for (char& letter : name) EXPECT_FALSE(recalls_changed(letter));

  stack = {8, Address::of(&stack[3]).value(), 0x1800};
  walk(2);
  EXPECT_TRUE(recalls(3));
  EXPECT_FALSE(recalls_changed(stack[1]));
}

}  // namespace
}  // namespace belay::capture
