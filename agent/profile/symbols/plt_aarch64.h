#pragma once

// The instructions of a PLT.

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "agent/profile/symbols/plt.h"
#include "safety/platform/instructions_aarch64.h"

namespace belay::profile::cpu {

inline constexpr size_t kLargestPltStub = 32;

// What `code` starts with, which is a stub only if it has a slot:
//   [bti c]; adrp x16, slot; ldr x17, [x16, slot]; add x16, x16, slot; [autia1716]; br x17; [nop]
inline PltStub plt_stub_at(std::string_view /*section*/, std::string_view code, uint64_t address) {
  using namespace machine::a64;
  constexpr uint32_t kAuthenticate = 0xd503219f;
  constexpr uint32_t kJumpToX17 = 0xd61f0220;
  std::array<uint32_t, kLargestPltStub / kBytes> words{};
  std::memcpy(words.data(), code.data(), std::min(code.size(), sizeof words));
  const size_t first = words[0] == kLandingPad ? 1 : 0;
  size_t last = first + (words[first + 3] == kAuthenticate ? 4 : 3);
  const auto slot = plt_slot(words[first], words[first + 1], address + (first * kBytes));
  if (!slot || words[last] != kJumpToX17) return {.size = kBytes};
  if (last == 4 && words[last + 1] == kNop) ++last;
  return {.address = address, .size = static_cast<uint32_t>((last + 1) * kBytes), .slot = *slot};
}

}  // namespace belay::profile::cpu
