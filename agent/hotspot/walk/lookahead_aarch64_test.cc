// The code here is what HotSpot generates, as an assembler encodes it.

#include <gtest/gtest.h>

#include <cstring>
#include <vector>

#include "agent/hotspot/walk/frame.h"
#include "agent/hotspot/walk/lookahead.h"
#include "safety/test_memory.h"

namespace belay::hotspot::cpu {
namespace {

constexpr Address kCode(0x100000);
constexpr Address kStack(0x700000);
constexpr Address kStart = kStack + 8192;
constexpr Address kOlderFp(0xF00);
constexpr Address kCaller(0x234560);

constexpr uint32_t kCall = 0x94000000;        // bl .
constexpr uint32_t kRet = 0xd65f03c0;         // ret
constexpr uint32_t kPushFrame = 0xa9bf7bfd;   // stp x29, x30, [sp, #-16]!
constexpr uint32_t kPopFrame = 0xa8c17bfd;    // ldp x29, x30, [sp], #16
constexpr uint32_t kSetFp = 0x910003fd;       // mov x29, sp
constexpr uint32_t kReserve = 0xd100c3ff;     // sub sp, sp, #0x30
constexpr uint32_t kRelease = 0x9100c3ff;     // add sp, sp, #0x30
constexpr uint32_t kReserveX0 = 0xcb2063ff;   // sub sp, sp, x0
constexpr uint32_t kJumpToX8 = 0xd61f0100;    // br x8
constexpr uint32_t kPageInX8 = 0x90000008;    // adrp x8, .
constexpr uint32_t kAddToX8 = 0x91010108;     // add x8, x8, #0x40
constexpr uint32_t kBreakpoint = 0xd4200000;  // brk #0

using Code = std::vector<uint32_t>;

// The stack's words are told apart by holding their own distance from kStart.
constexpr Address word_at(int index) { return Address(0xABC000).word(index); }

class Following : public testing::Test {
 protected:
  template <typename Word>
  void put(Address at, const std::vector<Word>& words) {
    std::vector<uint8_t> bytes(words.size() * sizeof(Word));
    std::memcpy(bytes.data(), words.data(), bytes.size());
    read.memory().put(at, bytes);
  }

  // Gives its end.
  Address place(Code code) {
    const Address end = kCode + (std::ssize(code) * Instruction::length);
    code.insert(code.begin(), 4, kBreakpoint);
    code.push_back(kBreakpoint);
    put(kCode - 16, code);
    return end;
  }

  Exit follow(const Code& code, Route route = Route::kStraight) {
    std::vector<uintptr_t> stack;
    for (int i = -1024; i < 64; ++i) stack.push_back(word_at(i).value());
    put(kStack, stack);
    ahead.emplace(read, AddressRange{kStack, kStart.word(64)}, registers);
    const LookaheadRules rules{.code = {kCode, place(code) + Instruction::length},
                               .route = route,
                               .most_instructions = 100,
                               .quiet_instructions = 100,
                               .stop_at_leave = true};
    return ahead->follow(kCode, rules, [&](Address /*return_address*/) { return calls_settle; });
  }

  std::optional<int64_t> fp_above_sp(const Code& code) {
    return native_fp_above_sp(read, {kCode, place(code)});
  }

  Reader<SnapshotMemory> read;
  Registers registers{Cursor{kCode, kStart, kOlderFp, kCaller}};
  bool calls_settle = true;
  std::optional<Lookahead<SnapshotMemory>> ahead;
};

TEST(Decode, ExpandsBitmasks) {
  EXPECT_EQ(decode(0x927ced1f, 0, {}).value, -16);                 // and sp, x8, #-16
  EXPECT_EQ(decode(0x92009c20, 0, {}).value, 0x00ff00ff00ff00ff);  // and x0, x1, #0xff00ff00ff00ff
}

TEST(Decode, StopsAtWhatIsNoInstruction) {
  for (const uint32_t word : {0U, kBreakpoint, 0xd4bbd5c1U})
    EXPECT_EQ(decode(word, 0, {}).operation, Operation::kTrap) << word;
}

TEST(Decode, TakesNoFlagsForARegister) {
  EXPECT_EQ(decode(0xfa41182c, 0, {}).target, kNoRegister);  // ccmp x1, #1, #12, ne
  EXPECT_EQ(decode(0xeb2863ff, 0, {}).target, kNoRegister);  // cmp sp, x8
}

TEST_F(Following, BuildsASmallFrame) {
  // A bang of the stack, and then stp x29, x30, [sp, #32].
  ASSERT_EQ(follow({0xd14053e9, 0xf900013f, kReserve, 0xa9027bfd, kCall}), Exit::kSettled);
  EXPECT_EQ(ahead->sp(), kStart - 0x30);
  EXPECT_EQ(ahead->load(kStart.word(-2)), kOlderFp);
  EXPECT_EQ(ahead->load(kStart.word(-1)), kCaller);
}

TEST_F(Following, BuildsALargeFrameWithASignedReturnAddress) {
  // paciaz, and then mov x8, #0x1010; sub sp, sp, x8.
  ASSERT_EQ(follow({0xd503231f, kPushFrame, 0xd2820208, 0xcb2863ff, kCall}), Exit::kSettled);
  EXPECT_EQ(ahead->sp(), kStart - 0x1020);
  EXPECT_EQ(ahead->load(kStart.word(-1)), kCaller);
}

TEST_F(Following, RunsAnEpiloguePastItsPoll) {
  ASSERT_EQ(follow({0xa9427bfd, kRelease, 0xf941a788, 0xeb2863ff, 0x54000048, kRet}), Exit::kReturn);
  EXPECT_EQ(ahead->after_return(), (Cursor{word_at(5), kStart + 0x30, word_at(4)}));
}

TEST_F(Following, ForgetsAReturnAddressThatIsOverwritten) {
  calls_settle = false;
  for (const uint32_t word : {kCall, 0xf869791eU}) {  // ldr x30, [x8, x9, lsl #3]
    ASSERT_EQ(follow({word, kRet}), Exit::kReturn);
    EXPECT_EQ(ahead->after_return().pc, Address());
  }
}

TEST_F(Following, FindsTheCallersSpInAnAdapter) {
  for (const auto& [version, save] : {std::pair{17, 0x910003edU}, {21, 0x910003f3U}}) {  // mov x13 or x19, sp
    ASSERT_EQ(follow({save, kReserve, 0xf90007e1, 0x910003f4, 0xf9401d88, kJumpToX8}), Exit::kJumpMemory);
    EXPECT_TRUE(ahead->enters_interpreter());
    EXPECT_EQ(ahead->sender_sp({.java_version = version}), kStart);
    EXPECT_EQ(ahead->after_return().pc, kCaller);
  }
}

TEST_F(Following, BuildsAnInterpretedFrameAboveLocalsOfUnknownSize) {
  constexpr Address kMethod(0x556000);
  registers.set(12, kMethod);
  registers.set(13, kStart.word(2));
  ASSERT_EQ(follow({0x79406463, 0xcb030e88, 0x927ced1f, 0xa9ba5bf4, 0xa90333e8, 0xa9057bfd, 0x910143fd,
                    0xa90437ff, 0xf8695aa9, 0xd61f0120}),
            Exit::kJumpTable);
  const auto frame = interpreted_frame_at({}, ahead->fp(), [&](Address slot) { return ahead->load(slot); });
  EXPECT_EQ(frame.method, kMethod);
  EXPECT_EQ(frame.caller, (Cursor{kCaller, kStart.word(2), kOlderFp}));
  EXPECT_FALSE(read.failed());
}

TEST_F(Following, StopsAtTheInterpretersExitButNotAtABarriers) {
  // mov sp, x29, and later ldur x9, [x29, #-8].
  ASSERT_EQ(follow({kPushFrame, kSetFp, kReserve, 0x910003bf, kPopFrame, 0xf85f83a9}), Exit::kSettled);
  EXPECT_EQ(ahead->fp(), kOlderFp);
}

TEST_F(Following, SavesVectorsAtAStepInARegister) {
  for (const uint32_t step : {0x928003e8U, 0xb27bebe8U}) {  // Two ways to put -32 in x8.
    ASSERT_EQ(follow({step, 0x0c882ffc, 0x0c882ffc, 0x0c002fe0, 0x0cdf2fe0, 0x6dbf27e8, kRet}),
              Exit::kReturn);
    EXPECT_EQ(ahead->sp(), kStart - 48);
  }
}

TEST_F(Following, FindsTheThrowingPcOnlyAfterTheLastCall) {
  constexpr uint32_t kPopIntoX3 = 0xa8c10ffd;
  calls_settle = false;
  ASSERT_EQ(follow({kPopIntoX3, kCall, kJumpToX8}), Exit::kJumpRegister);
  EXPECT_EQ(ahead->throwing_pc(), Address());
  ASSERT_EQ(follow({kCall, kPopIntoX3, kJumpToX8}), Exit::kJumpRegister);
  EXPECT_EQ(ahead->throwing_pc(), word_at(1));
  ASSERT_EQ(follow({kCall, kPopFrame, kJumpToX8}), Exit::kJumpRegister);
  EXPECT_EQ(ahead->throwing_pc(), word_at(1));
}

TEST_F(Following, TakesAFarJumpForADirectOne) {
  EXPECT_EQ(follow({kPageInX8, kAddToX8, kJumpToX8}), Exit::kTailJump);
}

TEST_F(Following, ComesBackFromAJumpThatWasGivenAReturnAddress) {
  constexpr uint32_t kSkipOne = 0x14000002;
  constexpr uint32_t kReturnToPrevious = 0x10fffffe;  // adr x30, .-4
  EXPECT_EQ(follow({kSkipOne, kCall, kReturnToPrevious, 0x14001000}), Exit::kSettled);
  EXPECT_EQ(follow({kSkipOne, kCall, kReturnToPrevious, kPageInX8, kAddToX8, kJumpToX8}), Exit::kSettled);
}

TEST_F(Following, FallsIntoAnUnrolledLoop) {
  EXPECT_EQ(follow({0x10000009, 0xcb080929, 0xd61f0120, kRet}), Exit::kReturn);
  // As the stub for hash codes does: adr x8, .; sub x8, x8, w9, uxtw #3; mov w9, #31.
  ASSERT_EQ(follow({kPushFrame, 0x10000008, 0xcb294d08, 0x528003e9, kJumpToX8, kPopFrame, kRet}),
            Exit::kReturn);
  EXPECT_EQ(ahead->after_return(), (Cursor{kCaller, kStart, kOlderFp}));
}

TEST_F(Following, LeavesThroughAnImportsStub) {
  ASSERT_EQ(follow({0x90000010, 0xf9400211, 0x91000210, 0xd61f0220}), Exit::kJumpMemory);
  EXPECT_EQ(ahead->after_return(), (Cursor{kCaller, kStart, kOlderFp}));
}

TEST_F(Following, GetsOutOfALoopByAnotherRoute) {
  const Code loop = {0xf1000442, 0x54000040, 0x17fffffe, kRelease, kRet};
  EXPECT_EQ(follow(loop), Exit::kDeadEnd);
  ASSERT_EQ(follow(loop, Route::kForward), Exit::kReturn);
  EXPECT_EQ(ahead->sp(), kStart + 0x30);
}

TEST_F(Following, LoadsNothingThroughAStackPointerThatItCannotWorkOut) {
  ASSERT_EQ(follow({kReserveX0, kPopFrame, kRet}), Exit::kReturn);
  EXPECT_EQ(ahead->after_return().pc, Address());
  EXPECT_FALSE(read.failed());
}

TEST_F(Following, FindsWhereACallWent) {
  constexpr uint32_t kCallX8 = 0xd63f0100;
  EXPECT_EQ(call_target(read, place({kCall + 4})), kCode + 16);
  EXPECT_EQ(call_target(read, place({kPageInX8, kAddToX8, kCallX8})), kCode + 0x40);
  EXPECT_EQ(call_target(read, place({0xd2820208, 0xf2a00408, kCallX8})), Address(0x201010));
  EXPECT_EQ(call_target(read, place({0xf9401d88, kCallX8})), Address());
  EXPECT_TRUE(follows_call(read, place({kCallX8})));
  EXPECT_FALSE(follows_call(read, place({kJumpToX8})));
}

TEST_F(Following, GivesANativeFpUnlessTheFrameVaries) {
  EXPECT_EQ(fp_above_sp({kPushFrame, kSetFp, kReserve, kCall}), 0x30);
  EXPECT_EQ(fp_above_sp({kReserve, 0xa9057bfd, 0x910143fd, kCall, kRelease, kRet, kCall}), 0x50);
  EXPECT_EQ(fp_above_sp({kPushFrame, kSetFp, kReserveX0, kCall}), std::nullopt);
  EXPECT_EQ(fp_above_sp({kReserve, kCall}), std::nullopt);
}

}  // namespace
}  // namespace belay::hotspot::cpu
