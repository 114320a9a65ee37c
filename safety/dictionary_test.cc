#include "safety/dictionary.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <barrier>
#include <cstring>
#include <random>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "safety/mapping.h"
#include "safety/standalone_fault_handler.h"

namespace belay {
namespace {

using Failure = Dictionary::Failure;

TEST(Arena, HandsOutEachWordOnceAndThenNothing) {
  Epochs epochs;
  const Pin pin = epochs.pin();
  std::array<uint64_t, 10> words{};
  const Arena arena(words);
  EXPECT_EQ(arena.allocate(pin, 4), 1);
  EXPECT_EQ(arena.allocate(pin, 5), 5);
  EXPECT_EQ(arena.allocate(pin, 1), 0);
  EXPECT_EQ(arena.used(pin), 10);
}

TEST(Arena, AGarbledSizeChangesNothing) {
  Epochs epochs;
  const Pin pin = epochs.pin();
  std::array<uint64_t, 10> words{};
  const Arena arena(words);
  EXPECT_EQ(arena.allocate(pin, 2), 1);
  EXPECT_EQ(arena.allocate(pin, SIZE_MAX), 0);
  EXPECT_EQ(arena.allocate(pin, 2), 3);
}

class DictionaryTest : public testing::Test {
 protected:
  DictionaryTest() { install_standalone_fault_handler(); }

  Result<Dictionary::Id, Failure> intern(const Dictionary::Key& key, std::string_view text) const {
    return dictionary.intern(pin, key, std::as_bytes(std::span(text)));
  }

  std::optional<std::string> text_of(Dictionary::Id id) const {
    std::string text(dictionary.value_size(pin, id).value_or(0), '?');
    if (!dictionary.read(pin, id, std::as_writable_bytes(std::span(text)))) return std::nullopt;
    return text;
  }

  Budget budget{SIZE_MAX};
  Mapper mapper{budget};
  std::optional<Mapping> mapping = *mapper.map(256 * 1024);
  Dictionary dictionary{mapping->bytes()};
  Epochs epochs;
  Pin pin = epochs.pin();
};

TEST_F(DictionaryTest, TheFirstValueOfAKeyStays) {
  EXPECT_EQ(dictionary.find(pin, {1, 2, 3}).error(), Failure::kAbsent);
  const auto id = intern({1, 2, 3}, "first");
  EXPECT_EQ(*intern({1, 2, 3}, "second"), *id);
  EXPECT_EQ(*dictionary.find(pin, {1, 2, 3}), *id);
  EXPECT_EQ(text_of(*id), "first");
  EXPECT_EQ(text_of(*intern({0, 0, 0}, "")), "");
}

TEST_F(DictionaryTest, ReadsAPrefixButNoMoreThanTheValue) {
  const auto id = intern({1}, "abc");
  std::array<std::byte, 4> buffer{};
  EXPECT_FALSE(dictionary.read(pin, *id, buffer));
  EXPECT_TRUE(dictionary.read(pin, *id, std::span(buffer).first(2)));
  EXPECT_STREQ(reinterpret_cast<char*>(buffer.data()), "ab");
  EXPECT_EQ(text_of(0), std::nullopt);
  EXPECT_EQ(text_of(UINT32_MAX), std::nullopt);
}

TEST_F(DictionaryTest, ADraftIsHiddenAndLosesToAnEarlierPublisher) {
  const auto slow = dictionary.draft(pin, {7}, 4);
  std::memcpy(slow->value.data(), "slow", 4);
  EXPECT_FALSE(dictionary.find(pin, {7}));
  ASSERT_TRUE(intern({7}, "quick"));
  EXPECT_EQ(text_of(*dictionary.publish(pin, {7}, slow->id)), "quick");
}

TEST_F(DictionaryTest, FillsToItsEndAndKeepsEveryEntry) {
  // Neighbours differ in one word of the key, and each word takes its turn.
  const auto key_of = [](uint64_t n) {
    Dictionary::Key key{};
    key[n % 3] = 1 + (n / 3);
    return key;
  };
  EXPECT_EQ(dictionary.draft(pin, {}, SIZE_MAX).error(), Failure::kFull);
  uint64_t count = 0;
  while (intern(key_of(count), std::to_string(count))) ++count;
  EXPECT_EQ(intern(key_of(count), "x").error(), Failure::kFull);
  EXPECT_EQ(count, 192 * 1024 / 40);
  EXPECT_EQ(dictionary.percent_full(pin), 100);
  for (uint64_t n = 0; n < count; ++n) ASSERT_EQ(text_of(*intern(key_of(n), "")), std::to_string(n));
}

TEST_F(DictionaryTest, RacingThreadsAgreeOnOneWholeEntryForEachKey) {
  constexpr int kThreads = 3;
  constexpr uint64_t kKeys = 1200;
  std::array<std::vector<Dictionary::Id>, kThreads> seen;
  std::barrier together(kThreads);
  std::vector<std::jthread> threads;
  for (auto& ids : seen) {
    threads.emplace_back([&] {
      for (uint64_t n = 0; n < kKeys; ++n) {
        if (n % 50 == 0) together.arrive_and_wait();
        ids.push_back(*intern({n}, std::to_string(n)));
        EXPECT_EQ(text_of(ids.back()), std::to_string(n));
      }
    });
  }
  threads.clear();
  for (const auto& ids : seen) EXPECT_TRUE(ids == seen[0]);
  EXPECT_EQ(std::set(seen[0].begin(), seen[0].end()).size(), kKeys);
}

TEST_F(DictionaryTest, AReclaimedGenerationGivesErrorsAndNeverItsSuccessorsNames) {
  const Dictionary::Id id = *intern({1}, "old");
  const size_t size = mapping->bytes().size();
  mapping.reset();
  const auto successor = mapper.map(size);
  ASSERT_EQ(*Dictionary(successor->bytes()).intern(pin, {1}, std::as_bytes(std::span("new"))), id);

  EXPECT_EQ(dictionary.find(pin, {1}).error(), Failure::kUnreadable);
  EXPECT_EQ(intern({2}, "late").error(), Failure::kUnreadable);
  EXPECT_EQ(dictionary.publish(pin, {2}, id).error(), Failure::kUnreadable);
  EXPECT_EQ(text_of(id), std::nullopt);
}

TEST_F(DictionaryTest, ADamagedRegionNeverLeadsOutsideIt) {
  std::mt19937_64 random(1);
  const auto bytes = mapping->bytes();
  for (uint64_t& word : std::span(reinterpret_cast<uint64_t*>(bytes.data()), bytes.size() / 8)) {
    word = random() >> (random() % 64);
  }
  int readable = 0;
  for (Dictionary::Id id = 1; id < 30'000; id += 7) {
    EXPECT_FALSE(dictionary.find(pin, {id, id, id}));
    const auto size = dictionary.value_size(pin, id);
    if (!size) continue;
    ++readable;
    ASSERT_LE((id * 8) + 32 + *size, 192 * 1024);
  }
  EXPECT_GT(readable, 100);
}

}  // namespace
}  // namespace belay
