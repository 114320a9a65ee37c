#pragma once

// Single steps, and another unwinder to compare with.

#define UNW_LOCAL_ONLY
#include <libunwind.h>

namespace belay::native {

inline constexpr bool kPltHasFde = true;
// The loader's trampoline keeps its frame in a register that we do not follow.
inline constexpr bool kFollowsLazyBinding = false;

// A function that has pushed nothing, and whose return address is at `sp`.
inline std::pair<Cursor, Cursor> leaf_and_caller(Address sp, Address returns_to) {
  return {{Address(1), sp, Address(7)}, {returns_to, sp + kWordSize, Address(7)}};
}

// libunwind takes locks. It is safe in these tests' handlers only because their signals are synchronous, and
// interrupt neither it, malloc nor dlopen.
inline Frames reference_walk(ucontext_t context) {
  unw_cursor_t cursor;
  unw_init_local2(&cursor, &context, UNW_INIT_SIGNAL_FRAME);
  Frames frames;
  do {
    auto& [pc, sp] = frames.emplace_back();
    unw_get_reg(&cursor, UNW_REG_IP, &pc);
    unw_get_reg(&cursor, UNW_REG_SP, &sp);
  } while (frames.size() < kMostFrames && unw_step(&cursor) > 0);
  return frames;
}

// libunwind loses a frame at the `ret` of a function that realigned its stack.
inline bool confuses_reference(Address pc) { return SafeAccess::load<uint8_t>(pc) == 0xc3; }

// Traps after every instruction of `work`.
[[gnu::naked]] inline void with_trap_flag(void (* /*work*/)()) {
  asm(R"(
    pushf; .cfi_adjust_cfa_offset 8
    pushf; .cfi_adjust_cfa_offset 8
    orl $0x100, (%rsp)
    popf; .cfi_adjust_cfa_offset -8
    call *%rdi
    popf; .cfi_adjust_cfa_offset -8
    ret)");
}

inline void single_step(void (*work)(), const Visitor& visit) {
  const ScopedHandler<SIGTRAP> handler(visit);
  with_trap_flag(work);
}

}  // namespace belay::native
