#pragma once

#include <bit>

#include "safety/address.h"

namespace belay::hotspot::cpu {

// In a reference of ZGC's, the address begins just above the one bit that is set among four.
constexpr Address without_color(Address reference) {
  constexpr int kLowestRemapBit = 12;
  const uintptr_t remap_bits = (reference.value() >> kLowestRemapBit) & 0xF;
  return Address(reference.value() >> (kLowestRemapBit + 1 + std::countr_zero(remap_bits | 8)));
}

}  // namespace belay::hotspot::cpu
