// Probes functions that open as different compilers make them, while other threads run them.

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "agent/resident/backends.h"
#include "agent/resident/hooks/hooks.h"

// Each returns its argument plus seven. The second has a vector register, the red zone and the carry in use.
asm(R"(
  .data
probed_seven: .quad 7
  .text
  .p2align 6
probed_leaf:
  mov probed_seven(%rip), %rax; add %rdi, %rax; ret
  .p2align 6
probed_with_live_state:
  endbr64; movd %edi, %xmm0; push %rdi; pop %rcx; cmp $-1, %ecx; mov $6, %eax
  adc -8(%rsp), %rax; movq %xmm0, %rdx; add %rdx, %rax; sub %rcx, %rax; ret
  .p2align 6
probed_call:
  push %rbp; mov %rsp, %rbp; call probed_leaf_twin; pop %rbp; ret
  .p2align 6
probed_jump:
  {disp32} jmp probed_leaf_twin
  .p2align 6
probed_across_blocks:
  .fill 29, 1, 0x90; mov $3, %eax; add $0x100, %rax; lea -0xfc(%rax,%rdi), %rax; ret
  .p2align 6
probed_leaf_twin:
  lea 7(%rdi), %rax; ret
  .p2align 6
probed_after_branch:
  test %rdi, %rdi; jz 1f; 1: mov $7, %eax; add %rdi, %rax; ret
  .p2align 6
probed_pointer:
  mov 0x100(%rdi), %rax; ret
  .p2align 6
)");

extern "C" {
long probed_leaf(long), probed_with_live_state(long), probed_call(long), probed_jump(long),
    probed_across_blocks(long);
long probed_leaf_twin(long), probed_after_branch(long), probed_pointer(long);
}

namespace belay::resident {
namespace {

std::atomic<const void*> last_probed{nullptr};

// The backend spoils what a function may.
const char* probe(long (*function)(long)) {
  static const BackendTable backend{
      .header = {.size = sizeof(BackendTable)}, .on_probed_call = [](const void* called) {
        last_probed.store(called);
        asm volatile("pxor %%xmm0, %%xmm0; xor %%edi, %%edi; xor %%ecx, %%ecx" ::
                         : "xmm0", "rdi", "rcx", "cc");
      }};
  activate(backend);
  return probe_function(reinterpret_cast<void*>(function), 64);
}

TEST(Probe, IsPlacedInARunningFunctionAndChangesNoResult) {
  for (const auto function :
       {probed_leaf, probed_with_live_state, probed_call, probed_jump, probed_across_blocks}) {
    std::atomic<long> calls = 0;
    std::atomic<bool> done = false;
    std::thread caller([&] {
      for (; !done.load(); ++calls) ASSERT_EQ(function(calls.load()), calls.load() + 7);
    });
    while (calls.load() == 0 && !HasFailure()) std::this_thread::yield();
    EXPECT_STREQ(probe(function), nullptr);
    EXPECT_EQ(function(35), 42);
    EXPECT_EQ(last_probed.load(), reinterpret_cast<void*>(function));
    done.store(true);
    caller.join();
  }
  EXPECT_EQ(reinterpret_cast<const uint8_t*>(probed_across_blocks)[29], 0xb8) << "it lies in two blocks";
}

TEST(Probe, IsRefusedWhereNoInstructionCanBeReplaced) {
  for (const auto function : {probed_leaf_twin, probed_after_branch, probed_pointer})
    EXPECT_STRNE(probe(function), nullptr);
  EXPECT_EQ(probed_after_branch(1), 8);
}

}  // namespace
}  // namespace belay::resident
