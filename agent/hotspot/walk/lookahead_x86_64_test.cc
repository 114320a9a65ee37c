// The code here is what HotSpot generates, one instruction to a word of hex.

#include <gtest/gtest.h>

#include <cstring>
#include <string>

#include "agent/hotspot/walk/lookahead.h"
#include "safety/test_memory.h"

namespace belay::hotspot::cpu {
namespace {

constexpr Address kCode(0x100000);
constexpr Address kStack(0x700000);
constexpr Address kSp = kStack + 512;

std::vector<uint8_t> bytes_of(std::string hex) {
  std::erase(hex, ' ');
  std::vector<uint8_t> bytes;
  for (size_t i = 0; i < hex.size(); i += 2) bytes.push_back(std::stoi(hex.substr(i, 2), nullptr, 16));
  bytes.resize(bytes.size() + 16, 0xF4);
  return bytes;
}

Instruction decoded(const std::string& hex) {
  std::array<uint64_t, 2> words{};
  std::memcpy(words.data(), bytes_of(hex).data(), sizeof words);
  return decode(words[0], words[1]);
}

// The stack's words are told apart by holding their own distance from kSp.
constexpr Address word_at(int index) { return Address(0xABC000).word(index); }

class Following : public testing::Test {
 protected:
  Exit follow(const std::string& hex, Route route = Route::kStraight) {
    std::vector<uint8_t> stack(1024);
    for (int i = -64; i < 64; ++i) {
      const uintptr_t value = word_at(i).value();
      std::memcpy(&stack[kSp.word(i) - kStack], &value, sizeof value);
    }
    read.memory().put(kStack, stack);
    read.memory().put(kCode, bytes_of(hex));
    ahead.emplace(read, AddressRange{kStack, kStack + 1024}, registers);
    const LookaheadRules rules{.code = {kCode, kCode + std::ssize(bytes_of(hex))},
                               .route = route,
                               .most_instructions = 100,
                               .quiet_instructions = 100};
    return ahead->follow(kCode, rules, [&](Address /*return_address*/) { return calls_settle; });
  }

  static constexpr Address kFp{0xF00};
  Reader<SnapshotMemory> read;
  Registers registers{Cursor{kCode, kSp, kFp}};
  bool calls_settle = true;
  std::optional<Lookahead<SnapshotMemory>> ahead;
};

TEST(Decode, FindsLengths) {
  for (const std::string hex : {"55",
                                "4155",
                                "488bec",
                                "4883ec20",
                                "4881ec800a0000",
                                "89842400c0feff",
                                "49ba1122334455667788",
                                "41c6874905000001",
                                "49c787a002000000000000",
                                "f048834cc81801",
                                "6666660f1f840000000000",
                                "850500000000",
                                "66c745001234",
                                "f7c40f000000",
                                "f7d8",
                                "f644c81801",
                                "0f8409000000",
                                "660f3a61c10d",
                                "660f3817c0",
                                "c5f877",
                                "c5fb11b42480000000",
                                "c4e37d39c101",
                                "c5f970c000",
                                "62e1ff081144241a",
                                "62f3fd481b44242401",
                                "0fbaf01f",
                                "8b042510000000",
                                "48a11122334455667788"}) {
    EXPECT_EQ(decoded(hex).length, hex.size() / 2) << hex;
    EXPECT_NE(decoded(hex).operation, Operation::kTrap) << hex;
  }
}

TEST(Decode, StopsAtWhatIsNoInstruction) {
  for (const char* hex : {"f4", "cc", "0f0b", "d5", "66666666666666666666666666666666"}) {
    EXPECT_EQ(decoded(hex).operation, Operation::kTrap) << hex;
  }
}

TEST_F(Following, BuildsAFrameThatPushesFirst) {
  ASSERT_EQ(follow("89842400c0feff 55 4883ec30 e800000000"), Exit::kSettled);
  EXPECT_EQ(ahead->sp(), kSp - 0x38);
  EXPECT_EQ(ahead->load(kSp.word(-1)), kFp);
}

TEST_F(Following, BuildsAFrameThatSubtractsFirst) {
  ASSERT_EQ(follow("4881ec18000000 48896c2410 e800000000"), Exit::kSettled);
  EXPECT_EQ(ahead->sp(), kSp - 0x18);
  EXPECT_EQ(ahead->load(kSp.word(-1)), kFp);
}

TEST_F(Following, RunsAnEpiloguePastItsPoll) {
  ASSERT_EQ(follow("4883c410 5d 493ba748030000 0f8701000000 c3"), Exit::kReturn);
  EXPECT_EQ(ahead->sp(), kSp.word(3));
  EXPECT_EQ(ahead->fp(), word_at(2));
}

TEST_F(Following, CarriesTheReturnAddressThroughAnAdapter) {
  ASSERT_EQ(follow("58 4c8bec 4883ec20 48890424 89742408 488b4b38 ffe1"), Exit::kJumpRegister);
  EXPECT_TRUE(ahead->enters_interpreter());
  EXPECT_EQ(ahead->load(ahead->sp()), word_at(0));
  EXPECT_EQ(ahead->sender_sp(Layout{}), kSp.word(1));
  EXPECT_EQ(ahead->jump_target(), Address());
}

TEST_F(Following, LeavesTheInterpreter) {
  registers.set(kRbx, kSp.word(9));
  ASSERT_EQ(follow("415d 488be3 41ffe5"), Exit::kJumpRegister);
  EXPECT_EQ(ahead->jump_target(), word_at(0));
  EXPECT_EQ(ahead->sp(), kSp.word(9));
}

TEST_F(Following, FindsTheThrowingPcOnlyAfterTheLastCall) {
  calls_settle = false;
  ASSERT_EQ(follow("5a e800000000 ffe0"), Exit::kJumpRegister);
  EXPECT_EQ(ahead->throwing_pc(), Address());
  ASSERT_EQ(follow("e800000000 488bd8 5a 58 ffe3"), Exit::kJumpRegister);
  EXPECT_EQ(ahead->throwing_pc(), word_at(0));
}

TEST_F(Following, GetsOutOfALoopByAnotherRoute) {
  const std::string loop = "ffc9 7402 ebfa 58 c3";
  EXPECT_EQ(follow(loop), Exit::kDeadEnd);
  ASSERT_EQ(follow(loop, Route::kForward), Exit::kReturn);
  EXPECT_EQ(ahead->sp(), kSp.word(1));
}

TEST_F(Following, ForgetsAStackPointerThatItCannotWorkOut) {
  ASSERT_EQ(follow("482be3 4883c408 c3"), Exit::kReturn);
  EXPECT_EQ(ahead->sp(), Address());
  EXPECT_FALSE(read.failed());
}

std::optional<int64_t> fp_above_sp(const std::string& hex) {
  Reader<SnapshotMemory> read;
  read.memory().put(kCode, bytes_of(hex));
  return native_fp_above_sp(read, {kCode, kCode + std::ssize(bytes_of(hex)) - 16});
}

TEST(NativePrologue, GivesFpUnlessTheFrameVaries) {
  EXPECT_EQ(fp_above_sp("55 4889e5 4157 53 4883ec28 e800000000"), 0x38);
  EXPECT_EQ(fp_above_sp("55 4889e5 e800000000 5d c3 e800000000"), 0);
  EXPECT_EQ(fp_above_sp("55 4889e5 4883ec10 4829c4 e800000000"), std::nullopt);
  EXPECT_EQ(fp_above_sp("53 4883ec10 e800000000"), std::nullopt);
}

}  // namespace
}  // namespace belay::hotspot::cpu
