#pragma once

// A reference of generational ZGC has its colour below its address.

#include <bit>

#include "safety/address.h"

namespace belay::hotspot::cpu {

// Which of four bits is set. The low bit of that number flips with each young relocation, and the high bit
// with each old one.
constexpr int remap_color(uintptr_t reference) {
  constexpr int kLowestRemapBit = 12;
  return std::countr_zero((reference >> kLowestRemapBit) | 8);
}

// The address begins just above that bit.
constexpr Address without_color(uintptr_t reference) {
  constexpr int kLeastShift = 13;
  return Address(reference >> (kLeastShift + remap_color(reference)));
}

}  // namespace belay::hotspot::cpu
