#pragma once

// The encodings that more than one folder reads or writes. Signal-safe.

#include <cstdint>
#include <optional>

namespace belay::machine::a64 {

inline constexpr int kBytes = 4;

struct Pattern {
  uint32_t mask;
  uint32_t bits;

  constexpr bool matches(uint32_t instruction) const { return (instruction & mask) == bits; }
};

constexpr uint32_t field(uint32_t instruction, int lowest, int width) {
  return (instruction >> lowest) & ((1U << width) - 1);
}
constexpr int64_t signed_field(uint32_t instruction, int lowest, int width) {
  return static_cast<int32_t>(instruction << (32 - lowest - width)) >> (32 - width);
}

inline constexpr uint32_t kSp = 31;

inline constexpr uint32_t kNop = 0xd503201f;
inline constexpr uint32_t kLandingPad = 0xd503245f;                   // bti c
inline constexpr Pattern kHint = {0xfffff01f, 0xd503201f};            // Those two, paciasp and the like.
inline constexpr Pattern kJump = {0xfc000000, 0x14000000};            // b
inline constexpr Pattern kCall = {0xfc000000, 0x94000000};            // bl
inline constexpr Pattern kBranchOnFlags = {0xff000000, 0x54000000};   // b.cond
inline constexpr Pattern kBranchOnZero = {0x7e000000, 0x34000000};    // cbz, cbnz
inline constexpr Pattern kBranchOnBit = {0x7e000000, 0x36000000};     // tbz, tbnz
inline constexpr Pattern kJumpToRegister = {0xfea00000, 0xd6000000};  // br, ret, and their signed forms
inline constexpr Pattern kCallToRegister = {0xfee00000, 0xd6200000};  // blr, likewise
inline constexpr Pattern kComputeAddress = {0x1f000000, 0x10000000};  // adr, adrp
inline constexpr Pattern kLoadOrStore = {0x0a000000, 0x08000000};

constexpr uint32_t jump_by(int64_t distance) {
  return kJump.bits | (static_cast<uint32_t>(distance / kBytes) & ~kJump.mask);
}

// How many bits give the distance of a conditional branch, from bit 5 up. Zero for other instructions.
constexpr int conditional_width(uint32_t instruction) {
  if (kBranchOnBit.matches(instruction)) return 14;
  return kBranchOnFlags.matches(instruction) || kBranchOnZero.matches(instruction) ? 19 : 0;
}

// Of a jump or a conditional branch.
constexpr std::optional<int64_t> branch_distance(uint32_t instruction) {
  if (kJump.matches(instruction)) return signed_field(instruction, 0, 26) * kBytes;
  const int width = conditional_width(instruction);
  return width != 0 ? std::optional(signed_field(instruction, 5, width) * kBytes) : std::nullopt;
}

// What an adr or adrp at `pc` gives.
constexpr uint64_t computed_address(uint32_t instruction, uint64_t pc) {
  constexpr int kPageBits = 12;  // Whatever the kernel's pages are.
  const uint64_t distance = (signed_field(instruction, 5, 19) * 4) + field(instruction, 29, 2);
  return field(instruction, 31, 1) != 0 ? ((pc >> kPageBits) + distance) << kPageBits : pc + distance;
}

// Where a PLT stub at `pc` finds its function, if it opens with `adrp x16, slot; ldr x17, [x16, slot]`.
constexpr std::optional<uint64_t> plt_slot(uint32_t first, uint32_t second, uint64_t pc) {
  constexpr Pattern kPageToX16 = {0x9f00001f, 0x90000010};
  constexpr Pattern kSlotToX17 = {0xffc003ff, 0xf9400211};
  if (!kPageToX16.matches(first) || !kSlotToX17.matches(second)) return std::nullopt;
  return computed_address(first, pc) + (field(second, 10, 12) * sizeof(uint64_t));
}

}  // namespace belay::machine::a64
