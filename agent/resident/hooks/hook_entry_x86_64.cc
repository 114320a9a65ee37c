// What runs on the thread that enters a hooked function.

#include "agent/resident/actions.h"
#include "agent/resident/backends.h"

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

extern "C" [[gnu::used]] void belay_on_hooked_call(const void* function, const uint64_t* arguments) {
  const belay::resident::ErrnoGuard errno_guard;
  belay::resident::active_backend()->on_hooked_call(function, arguments);
}
