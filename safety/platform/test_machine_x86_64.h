#pragma once

#include <ucontext.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace belay::machine {

inline constexpr size_t kPcOffset = offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP]);
inline constexpr size_t kSpOffset = offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP]);

// The least that an instruction can be.
using Opcode = uint8_t;
inline constexpr Opcode kRaisesSegv = 0xf4;                                     // hlt
inline constexpr std::array<Opcode, 3> kReadsItsArgument = {0x8a, 0x07, 0xc3};  // mov (%rdi), %al; ret

inline constexpr int kOneLoadBytes = 2;
inline void one_load(const volatile char* from) {
  asm volatile("movb (%%rdi), %%al" : : "D"(from) : "rax", "memory");
}

[[gnu::always_inline]] inline void spoil_frame_pointer() { asm volatile("mov $1, %%ebp" : : : "rbp"); }

}  // namespace belay::machine
