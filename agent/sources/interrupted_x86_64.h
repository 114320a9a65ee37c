#pragma once

#include <ucontext.h>

#include <csignal>
#include <cstdint>

namespace belay::sources {

// Whether the signal came as the thread returned from a system call, other than one that unblocked it. The
// `syscall` instruction leaves its return address in %rcx. Signal-safe.
inline bool follows_work_in_kernel(const ucontext_t& context) {
  constexpr uint64_t kSyscallBytes =
      2;  // A call that will be restarted is interrupted before the instruction.
  const greg_t* registers = context.uc_mcontext.gregs;
  const uint64_t to_return_address = static_cast<uint64_t>(registers[REG_RCX]) - registers[REG_RIP];
  const bool changed_mask = registers[REG_RAX] == 0 && registers[REG_R10] == sizeof(uint64_t) &&
                            (registers[REG_RDI] == SIG_UNBLOCK || registers[REG_RDI] == SIG_SETMASK);
  return (to_return_address == 0 || to_return_address == kSyscallBytes) && !changed_mask;
}

}  // namespace belay::sources
