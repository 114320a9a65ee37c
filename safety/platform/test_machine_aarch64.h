#pragma once

#include <ucontext.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace belay::machine {

inline constexpr size_t kPcOffset = offsetof(ucontext_t, uc_mcontext.pc);
inline constexpr size_t kSpOffset = offsetof(ucontext_t, uc_mcontext.sp);

// The least that an instruction can be.
using Opcode = uint32_t;
// ldr xzr, [sp, x29, lsl 3], which is nine times an address on the stack.
inline constexpr Opcode kRaisesSegv = 0xf87d7bff;
inline constexpr std::array<Opcode, 2> kReadsItsArgument = {0x39400000, 0xd65f03c0};  // ldrb w0, [x0]; ret

inline constexpr int kOneLoadBytes = 4;
inline void one_load(const volatile char* from) { asm volatile("ldrb wzr, [%0]" : : "r"(from) : "memory"); }

[[gnu::always_inline]] inline void spoil_frame_pointer() { asm volatile("mov x29, 1" : : : "x29"); }

}  // namespace belay::machine
