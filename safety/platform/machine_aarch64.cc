#include "safety/platform/machine_aarch64.h"

#include <sys/auxv.h>

// The compiler's atomic helpers read this. libgcc's own definition comes with a static constructor.
extern "C" {
[[gnu::visibility("hidden")]] constinit bool has_atomic_instructions asm("__aarch64_have_lse_atomics") =
    false;
}

asm(R"(
  .macro belay_save first, second, offset
  stp \first, \second, [sp, \offset]
  .cfi_rel_offset \first, \offset
  .cfi_rel_offset \second, \offset + 8
  .endm
  .macro belay_restore first, second, offset
  ldp \first, \second, [sp, \offset]
  .cfi_restore \first
  .cfi_restore \second
  .endm
  .macro belay_each_saved_pair do
  \do x29, x30, 0
  \do x19, x20, 16
  \do x21, x22, 32
  \do x23, x24, 48
  \do x25, x26, 64
  \do x27, x28, 80
  \do d8, d9, 96
  \do d10, d11, 112
  \do d12, d13, 128
  \do d14, d15, 144
  .endm

  .pushsection .text.belay_recoverable_call, "ax", @progbits
  .balign 4
  .globl belay_recoverable_call, belay_abandoned_call
  .hidden belay_recoverable_call, belay_abandoned_call
  .type belay_recoverable_call, @function
belay_recoverable_call:
  .cfi_startproc
  hint #34  // bti c
  sub sp, sp, 176
  .cfi_adjust_cfa_offset 176
  belay_each_saved_pair belay_save
  str x2, [sp, 160]
  mov x29, sp
  str x29, [x2]
  mov x16, x0
  mov x0, x1
  blr x16
  mov w0, 1
belay_abandoned_call:
  ldr x2, [sp, 160]
  str xzr, [x2]
  belay_each_saved_pair belay_restore
  add sp, sp, 176
  .cfi_adjust_cfa_offset -176
  ret
  .cfi_endproc
  .size belay_recoverable_call, . - belay_recoverable_call

  .globl belay_abandon_call_now
  .hidden belay_abandon_call_now
  .type belay_abandon_call_now, @function
belay_abandon_call_now:
  hint #34
  mov sp, x0
  mov w0, 0
  b belay_abandoned_call
  .size belay_abandon_call_now, . - belay_abandon_call_now

  .globl belay_call_on_stack
  .hidden belay_call_on_stack
  .type belay_call_on_stack, @function
belay_call_on_stack:
  .cfi_startproc
  hint #34
  sub sp, sp, 16
  .cfi_adjust_cfa_offset 16
  belay_save x29, x30, 0
  mov x29, sp
  .cfi_def_cfa_register x29
  mov sp, x2
  mov x16, x0
  mov x0, x1
  blr x16
  mov sp, x29
  .cfi_def_cfa_register sp
  belay_restore x29, x30, 0
  add sp, sp, 16
  .cfi_adjust_cfa_offset -16
  ret
  .cfi_endproc
  .size belay_call_on_stack, . - belay_call_on_stack
  .popsection
)");

namespace belay::machine {

extern "C" [[gnu::visibility("hidden")]] const char belay_abandoned_call[];

void detect_features() { has_atomic_instructions = (getauxval(AT_HWCAP) & HWCAP_ATOMICS) != 0; }

void abandon_call(ucontext_t& context, Address recovery_sp) {
  // A call to a bad address leaves the mark of a branch, which would demand a landing pad where we resume.
  constexpr uint64_t kBranchType = uint64_t{3} << 10;
  context.uc_mcontext.pstate &= ~kBranchType;
  context.uc_mcontext.pc = Address::of(belay_abandoned_call).value();
  context.uc_mcontext.sp = recovery_sp.value();
  context.uc_mcontext.regs[0] = 0;
}

}  // namespace belay::machine
