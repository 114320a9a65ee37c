#pragma once

// A reference of generational ZGC has its colour below its address.

#include <bit>

#include "safety/address.h"

namespace belay::hotspot::cpu {

// Which of four bits is clear. The low bit of that number flips with each young relocation, and the high bit
// with each old one.
constexpr int remap_color(uintptr_t reference) {
  constexpr int kLowestRemapBit = 12;
  return std::countr_zero((~reference >> kLowestRemapBit) | 8);
}

constexpr Address without_color(uintptr_t reference) {
  constexpr int kColorBits = 16;
  return Address(reference >> kColorBits);
}

}  // namespace belay::hotspot::cpu
