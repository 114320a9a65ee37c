#pragma once

#include <ucontext.h>

#include <csignal>
#include <cstdint>

namespace belay::sources {

// Whether the signal came as the thread returned from rt_sigprocmask. The call's number is gone by then, but
// its arguments are not, and `syscall` leaves its return address in %rcx. Signal-safe.
inline bool follows_unblocking(const ucontext_t& context) {
  const greg_t* registers = context.uc_mcontext.gregs;
  return registers[REG_RCX] == registers[REG_RIP] && registers[REG_RAX] == 0 &&
         registers[REG_R10] == sizeof(uint64_t) &&
         (registers[REG_RDI] == SIG_UNBLOCK || registers[REG_RDI] == SIG_SETMASK);
}

}  // namespace belay::sources
