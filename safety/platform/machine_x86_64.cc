#include "safety/platform/machine_x86_64.h"

asm(R"(
  .macro belay_save register
  push \register
  .cfi_adjust_cfa_offset 8
  .cfi_rel_offset \register, 0
  .endm
  .macro belay_restore register
  pop \register
  .cfi_adjust_cfa_offset -8
  .cfi_restore \register
  .endm

  .pushsection .text.belay_recoverable_call, "ax", @progbits
  .globl belay_recoverable_call, belay_abandoned_call
  .hidden belay_recoverable_call, belay_abandoned_call
  .type belay_recoverable_call, @function
belay_recoverable_call:
  .cfi_startproc
  belay_save %rbp
  belay_save %rbx
  belay_save %r12
  belay_save %r13
  belay_save %r14
  belay_save %r15
  push %rdx
  .cfi_adjust_cfa_offset 8
  mov %rsp, (%rdx)
  mov %rdi, %rax
  mov %rsi, %rdi
  call *%rax
  mov $1, %eax
belay_abandoned_call:
  mov (%rsp), %rdx
  movq $0, (%rdx)
  pop %rdx
  .cfi_adjust_cfa_offset -8
  belay_restore %r15
  belay_restore %r14
  belay_restore %r13
  belay_restore %r12
  belay_restore %rbx
  belay_restore %rbp
  ret
  .cfi_endproc
  .size belay_recoverable_call, . - belay_recoverable_call

  .globl belay_abandon_call_now
  .hidden belay_abandon_call_now
  .type belay_abandon_call_now, @function
belay_abandon_call_now:
  mov %rdi, %rsp
  xor %eax, %eax
  jmp belay_abandoned_call
  .size belay_abandon_call_now, . - belay_abandon_call_now

  .globl belay_call_on_stack
  .hidden belay_call_on_stack
  .type belay_call_on_stack, @function
belay_call_on_stack:
  .cfi_startproc
  belay_save %rbp
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  mov %rdx, %rsp
  mov %rdi, %rax
  mov %rsi, %rdi
  call *%rax
  mov %rbp, %rsp
  .cfi_def_cfa_register %rsp
  belay_restore %rbp
  ret
  .cfi_endproc
  .size belay_call_on_stack, . - belay_call_on_stack
  .popsection
)");

namespace belay::machine {

extern "C" [[gnu::visibility("hidden")]] const char belay_abandoned_call[];

void abandon_call(ucontext_t& context, Address recovery_sp) {
  context.uc_mcontext.gregs[REG_RIP] = static_cast<greg_t>(Address::of(belay_abandoned_call).value());
  context.uc_mcontext.gregs[REG_RSP] = static_cast<greg_t>(recovery_sp.value());
  context.uc_mcontext.gregs[REG_RAX] = 0;
}

}  // namespace belay::machine
