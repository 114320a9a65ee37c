// The ways from a stub to hooked_calls.cc. Any register may be live, so each keeps all but x16, x17 and x30,
// which the stub has saved. x17 is the function.

asm(R"(
  .arch_extension sve
  .macro belay_each_live_register do
  \do x0, x1, [sp, 16]
  \do x2, x3, [sp, 32]
  \do x4, x5, [sp, 48]
  \do x6, x7, [sp, 64]
  \do x8, x9, [sp, 80]
  \do x10, x11, [sp, 96]
  \do x12, x13, [sp, 112]
  \do x14, x15, [sp, 128]
  \do x18, x19, [sp, 144]
  .endm

  .macro belay_each_vector do
  \do q0, q1, [sp, 176]
  \do q2, q3, [sp, 208]
  \do q4, q5, [sp, 240]
  \do q6, q7, [sp, 272]
  \do q8, q9, [sp, 304]
  \do q10, q11, [sp, 336]
  \do q12, q13, [sp, 368]
  \do q14, q15, [sp, 400]
  \do q16, q17, [sp, 432]
  \do q18, q19, [sp, 464]
  \do q20, q21, [sp, 496]
  \do q22, q23, [sp, 528]
  \do q24, q25, [sp, 560]
  \do q26, q27, [sp, 592]
  \do q28, q29, [sp, 624]
  \do q30, q31, [sp, 656]
  .endm

  // Writing a q register clears the rest of its scalable one, in which a function may take an argument.
  .macro belay_each_scalable do
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
  \do p\n, [sp, \n, mul vl]
  .endr
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
  \do z\n, [sp, \n + 2, mul vl]
  .endr
  .endm

  .macro belay_entry name, callee, scalable = 0
  .pushsection .text.\name, "ax", @progbits
  .balign 4
  .globl \name
  .hidden \name
  .type \name, @function
\name:
  .cfi_startproc
  hint #34  // bti c
  sub sp, sp, 688
  .cfi_adjust_cfa_offset 688
  stp x29, x30, [sp]
  .cfi_rel_offset x29, 0
  .cfi_rel_offset x30, 8
  mov x29, sp
  .cfi_def_cfa_register x29
  belay_each_live_register stp
  mrs x0, nzcv
  mrs x1, fpsr
  stp x0, x1, [sp, 160]
  .if \scalable
  addvl sp, sp, -32
  addvl sp, sp, -2
  belay_each_scalable str
  .else
  belay_each_vector stp
  .endif
  mov x0, x17
  add x1, x29, 16
  bl \callee
  .if \scalable
  belay_each_scalable ldr
  mov sp, x29
  .else
  belay_each_vector ldp
  .endif
  .cfi_def_cfa_register sp
  ldp x0, x1, [sp, 160]
  msr nzcv, x0
  msr fpsr, x1
  belay_each_live_register ldp
  ldp x29, x30, [sp]
  .cfi_restore x29
  .cfi_restore x30
  add sp, sp, 688
  .cfi_adjust_cfa_offset -688
  ret
  .cfi_endproc
  .size \name, . - \name
  .popsection
  .endm

  belay_entry belay_hook_entry, belay_on_hooked_call
  belay_entry belay_probe_entry, belay_on_probed_call
  belay_entry belay_scalable_probe_entry, belay_on_probed_call, 1
)");
