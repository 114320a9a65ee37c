// Probes and hooks functions that open as different compilers make them, while other threads run them.

#include <gtest/gtest.h>
#include <sys/auxv.h>

#include <atomic>
#include <thread>
#include <vector>

#include "agent/resident/backends.h"
#include "agent/resident/hooks/hooks.h"

// Each of the first kind returns its argument plus seven, and each of the second its first plus its sixth.
asm(R"(
  .data
probed_seven: .quad 7
  .text
  .macro probed name
  .p2align 6
  .globl \name
\name:
  .endm
probed probed_leaf
  add x0, x0, 7; ret
probed probed_page
  adrp x1, probed_seven; ldr x1, [x1, :lo12:probed_seven]; add x0, x0, x1; ret
probed probed_signed
  paciasp; stp x29, x30, [sp, -16]!; bl probed_twin; ldp x29, x30, [sp], 16; autiasp; ret
probed probed_jump
  b probed_twin
probed probed_branch
  tbz x0, 0, 1f; orr x0, x0, 1; add x0, x0, 7; ret
  1: bic x0, x0, 1; add x0, x0, 7; ret
probed probed_after_loads
  hint 34; ldr x17, 1f; ldr d1, 2f; ldr x9, 1f; fmov x1, d1; add x0, x0, x1; add x0, x0, x9; add x0, x0, x17; ret
  1: .quad 2
  2: .quad 3
probed probed_twin
  add x0, x0, 7; ret

// The first leaves the sum of a vector of ones and of the lanes of a true predicate, less twice their number.
  .arch_extension sve
probed scalable_caller
  stp x29, x30, [sp, -16]!; mov z1.d, 1; ptrue p1.d; bl probed_scalable; ldp x29, x30, [sp], 16; ret
probed probed_scalable
  cntd x1; ptrue p0.d; uaddv d0, p0, z1.d; fmov x0, d0; incp x0, p1.d; sub x0, x0, x1, lsl 1; ret

probed hooked_with_frame
  hint 34; paciasp; sub sp, sp, 32; add x0, x0, x5; add sp, sp, 32; autiasp; ret
probed hooked_leaf
  add x0, x0, x5; ret

probed refused_loop
  1: subs x0, x0, 1; b.gt 1b; ret
probed refused_call
  bl probed_twin
probed refused_exclusive
  ldxr x1, [x0]; stxr w2, x1, [x0]; ret
probed refused_pointer
  ldr x0, [x0]; add x0, x0, x5; ret
probed refused_jump
  b hooked_leaf
  .p2align 6
)");

using OneArgument = long(long);
using SixArguments = long(long, long, long, long, long, long);
extern "C" {
OneArgument probed_leaf, probed_page, probed_signed, probed_jump, probed_branch, probed_after_loads;
OneArgument scalable_caller, probed_scalable;
OneArgument refused_loop, refused_call, refused_exclusive;
SixArguments hooked_with_frame, hooked_leaf, refused_pointer, refused_jump;
}

namespace belay::resident {
namespace {

std::atomic<const void*> last_probed{nullptr};
std::vector<uint64_t> seen;

// The backend spoils what a function may.
void activate_spoiler() {
  static const BackendTable backend{
      .header = {.size = sizeof(BackendTable)},
      .on_hooked_call =
          [](const void* called, const uint64_t* arguments) {
            seen.assign(arguments, arguments + 6);
            seen.push_back(reinterpret_cast<uint64_t>(called));
          },
      .on_probed_call =
          [](const void* called) {
            last_probed.store(called);
            asm volatile("movi d1, 0; mov x0, 0; mov x9, 0; mov x17, 0" ::: "v1", "x0", "x9", "x17");
          }};
  activate(backend);
}

const char* probe(OneArgument* function) {
  activate_spoiler();
  return probe_function(reinterpret_cast<void*>(function), 64);
}

const char* hook(SixArguments* function) {
  activate_spoiler();
  return hook_function(nullptr, nullptr, reinterpret_cast<void*>(function));
}

TEST(Probe, IsPlacedInARunningFunctionAndChangesNoResult) {
  for (const auto function :
       {probed_leaf, probed_page, probed_signed, probed_jump, probed_branch, probed_after_loads}) {
    std::atomic<long> calls = 0;
    std::atomic<bool> done = false;
    std::thread caller([&] {
      for (; !done.load(); ++calls) ASSERT_EQ(function(calls.load()), calls.load() + 7);
    });
    while (calls.load() == 0 && !HasFailure()) std::this_thread::yield();
    EXPECT_STREQ(probe(function), nullptr);
    EXPECT_EQ(function(35), 42);
    EXPECT_EQ(function(36), 43);
    EXPECT_EQ(last_probed.load(), reinterpret_cast<void*>(function));
    done.store(true);
    caller.join();
  }
  EXPECT_EQ(*reinterpret_cast<const uint32_t*>(probed_after_loads), 0xd503245f) << "it is the landing pad";
}

TEST(Probe, KeepsScalableVectorsWhole) {
  if ((getauxval(AT_HWCAP) & HWCAP_SVE) == 0) GTEST_SKIP() << "this processor has no SVE";
  ASSERT_STREQ(probe(probed_scalable), nullptr);
  EXPECT_EQ(scalable_caller(0), 0);
  EXPECT_EQ(last_probed.load(), reinterpret_cast<void*>(probed_scalable));
}

TEST(Probe, IsRefusedWhereNoInstructionCanBeReplaced) {
  for (const auto function : {refused_loop, refused_call, refused_exclusive})
    EXPECT_STRNE(probe(function), nullptr);
  EXPECT_EQ(refused_loop(3), 0);
}

TEST(Hooks, TheHookSeesTheArgumentsAndTheFunctionStillRuns) {
  for (const auto function : {hooked_with_frame, hooked_leaf}) {
    ASSERT_STREQ(hook(function), nullptr);
    ASSERT_STREQ(hook(function), nullptr);
    EXPECT_EQ(function(10, 2, 3, 4, 5, 600), 610);
    EXPECT_EQ(seen, (std::vector<uint64_t>{10, 2, 3, 4, 5, 600, reinterpret_cast<uint64_t>(function)}));
  }
}

TEST(Hooks, RefusesWhatItCannotMove) {
  EXPECT_STRNE(hook(refused_pointer), nullptr);
  EXPECT_STRNE(hook(refused_jump), nullptr);
}

}  // namespace
}  // namespace belay::resident
