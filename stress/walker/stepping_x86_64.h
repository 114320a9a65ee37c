#pragma once

#include <ucontext.h>

namespace belay::machine {

// The processor steps by itself, so a signal finds the thread where it is. True if it must be stepped anew.
inline bool stop_stepping(ucontext_t& /*context*/) { return false; }

// While this is on, the interrupted thread gets a SIGTRAP after each instruction.
inline void set_stepping(ucontext_t& context, bool on) {
  constexpr greg_t kTrapFlag = 0x100;
  greg_t& flags = context.uc_mcontext.gregs[REG_EFL];
  flags = on ? flags | kTrapFlag : flags & ~kTrapFlag;
}

}  // namespace belay::machine
