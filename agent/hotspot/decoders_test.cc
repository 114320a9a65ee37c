#include <dlfcn.h>
#include <gmock/gmock.h>

#include "agent/hotspot/code_cache.h"
#include "agent/hotspot/compressed.h"
#include "agent/hotspot/method.h"
#include "agent/hotspot/vm.h"
#include "safety/test_memory.h"

namespace belay::hotspot {
namespace {

using Bytes = std::vector<uint8_t>;
using Lines = std::vector<std::pair<int, int>>;

constexpr Address kData(0x100000);

Reader<SnapshotMemory> reader_of(Bytes bytes) {
  SnapshotMemory memory;
  memory.put(kData, std::move(bytes));
  return Reader(std::move(memory));
}

uint32_t number_in(const Bytes& bytes, uint8_t excluded) {
  auto read = reader_of(bytes);
  CompressedStream stream(read, kData, excluded);
  const uint32_t number = stream.number();
  EXPECT_EQ(stream.position() - kData, bytes.size());
  EXPECT_FALSE(read.failed());
  return number;
}

Lines lines_in(const Bytes& bytes, uint8_t excluded) {
  auto read = reader_of(bytes);
  Lines lines;
  for_each_line(read, {kData, kData + std::ssize(bytes)}, excluded,
                [&](uint16_t index, uint16_t line) { lines.emplace_back(index, line); });
  return lines;
}

uint64_t hash_within(std::string_view memory, int start, uint16_t size) {
  auto read = reader_of({memory.begin(), memory.end()});
  const uint64_t hash = hash_text(read, 0, {kData + start, size});
  EXPECT_FALSE(read.failed());
  return hash;
}

TEST(Unsigned5, DecodesUpToJdk19) {
  EXPECT_EQ(number_in({0x00}, 0), 0);
  EXPECT_EQ(number_in({0xBF}, 0), 191);
  EXPECT_EQ(number_in({0xC0, 0x00}, 0), 192);
  EXPECT_EQ(number_in({0xEC, 0x01}, 0), 300);
  EXPECT_EQ(number_in({0xFF, 0xFC, 0xFC, 0xFC, 0xFC}, 0), UINT32_MAX);
}

TEST(Unsigned5, DecodesWithoutZeroBytes) {
  EXPECT_EQ(number_in({0x01}, 1), 0);
  EXPECT_EQ(number_in({0xBF}, 1), 190);
  EXPECT_EQ(number_in({0xED, 0x02}, 1), 300);
}

TEST(LineTable, AddsShortAndSignedLongDeltas) {
  // 150 lines on; 3 bytes and a line on; 40 bytes on and 2 lines back.
  const Lines expected = {{0, 150}, {3, 151}, {43, 149}};
  EXPECT_EQ(lines_in({0xFF, 0x00, 0xEC, 0x01, 0x19, 0xFF, 0x50, 0x03, 0x00, 0x19}, 0), expected);
  EXPECT_EQ(lines_in({0xFF, 0x01, 0xED, 0x02, 0x19, 0xFF, 0x51, 0x04, 0x00, 0x19}, 1), expected);
}

TEST(LineTable, EndsWithItsMethodWhenItHasNoTerminator) {
  EXPECT_EQ(lines_in({0x01, 0x09}, 0), (Lines{{0, 1}, {1, 2}}));
}

TEST(TextHash, DependsOnEveryByteOfTheTextAndNoOther) {
  const std::string memory = "headerjava/lang/Object..";
  for (uint16_t size = 1; size <= 18; ++size) {
    for (int changed = 0; changed < std::ssize(memory); ++changed) {
      std::string other = memory;
      other[changed] = '#';
      const bool inside = changed >= 6 && changed < 6 + size;
      EXPECT_EQ(hash_within(memory, 6, size) != hash_within(other, 6, size), inside)
          << size << " " << changed;
    }
  }
}

TEST(CodeHeap, FollowsTheSegmentMapToABlocksStart) {
  constexpr Address kCode(0x800000);
  // Five segments are committed, up to 0x800140; then their map.
  auto read = reader_of({0x40, 0x01, 0x80, 0, 0, 0, 0, 0, /* map */ 0, 0, 1, 1, 0xFF});
  const CodeHeap heap{.reserved = {kCode, kCode + 4096},
                      .committed_end = kData,
                      .segment_map = kData + 8,
                      .segment_shift = 6};
  EXPECT_EQ(find_block(read, heap, kCode + 63), kCode);
  EXPECT_EQ(find_block(read, heap, kCode + 200), kCode + 64);
  EXPECT_EQ(find_block(read, heap, kCode + 256), Address());
  EXPECT_EQ(find_block(read, heap, kCode + 320), Address());
  EXPECT_FALSE(read.failed());
}

TEST(Vm, RefusesALibraryWithoutHotSpotsTables) {
  void* library = dlopen(nullptr, RTLD_LAZY);
  const auto vm = Vm::read(library);
  ASSERT_FALSE(vm);
  EXPECT_THAT(vm.error().message, testing::HasSubstr("does not export gHotSpotVMStruct"));
  EXPECT_FALSE(enable_debug_non_safepoints(library));
}

}  // namespace
}  // namespace belay::hotspot
