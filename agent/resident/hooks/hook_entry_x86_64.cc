// The ways from a stub to hooked_calls.cc.

asm(R"(
  .pushsection .text.belay_hook_entry, "ax", @progbits
  .globl belay_hook_entry
  .hidden belay_hook_entry
  .type belay_hook_entry, @function
belay_hook_entry:
  .cfi_startproc
  .irp register, r11, r9, r8, rcx, rdx, rsi, rdi
  push %\register
  .cfi_adjust_cfa_offset 8
  .endr
  mov %r10, %rdi
  mov %rsp, %rsi
  call belay_on_hooked_call
  .irp register, rdi, rsi, rdx, rcx, r8, r9, r11
  pop %\register
  .cfi_adjust_cfa_offset -8
  .endr
  jmp *%r11
  .cfi_endproc
  .size belay_hook_entry, . - belay_hook_entry
  .popsection
)");

// A probe is in the middle of its function, where any register may be live. The upper halves of the vector
// registers need no saving, since nothing on this way uses AVX or the C library's string functions.
asm(R"(
  .pushsection .text.belay_probe_entry, "ax", @progbits
  .globl belay_probe_entry
  .hidden belay_probe_entry
  .type belay_probe_entry, @function
belay_probe_entry:
  .cfi_startproc
  push %rbp
  .cfi_adjust_cfa_offset 8
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  pushfq
  .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
  push %\register
  .endr
  and $-16, %rsp
  sub $512, %rsp
  fxsave64 (%rsp)
  mov 16(%rbp), %rdi
  call belay_on_probed_call
  fxrstor64 (%rsp)
  lea -80(%rbp), %rsp
  .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
  pop %\register
  .endr
  popfq
  pop %rbp
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc
  .size belay_probe_entry, . - belay_probe_entry
  .popsection
)");
