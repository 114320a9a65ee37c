#pragma once

#include <ucontext.h>

namespace belay::machine {

// While this is on, the interrupted thread gets a SIGTRAP after each instruction.
inline void set_stepping(ucontext_t& context, bool on) {
  constexpr greg_t kTrapFlag = 0x100;
  greg_t& flags = context.uc_mcontext.gregs[REG_EFL];
  flags = on ? flags | kTrapFlag : flags & ~kTrapFlag;
}

}  // namespace belay::machine
