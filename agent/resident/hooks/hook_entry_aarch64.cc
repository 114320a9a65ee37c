// The ways from a stub to hooked_calls.cc. Any register may be live, so each keeps all but x16, x17 and x30,
// which the stub has saved. x17 is the function.

asm(R"(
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

  .macro belay_entry name, callee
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
  belay_each_live_register stp
  mrs x0, nzcv
  mrs x1, fpsr
  stp x0, x1, [sp, 160]
  mov x0, x17
  add x1, sp, 16
  bl \callee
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
)");
