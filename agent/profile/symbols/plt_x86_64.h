#pragma once

// The instructions of a PLT.

#include <cstring>
#include <string_view>

#include "agent/profile/symbols/plt.h"

namespace belay::profile::cpu {

inline constexpr size_t kLargestPltStub = 16;

inline constexpr std::string_view kEndBranch = "\xf3\x0f\x1e\xfa";
inline constexpr std::string_view kBoundsPrefix = "\xf2";
inline constexpr std::string_view kJumpThroughSlot = "\xff\x25";  // jmp *distance(%rip)

// Zero unless the code starts with such a jump.
inline uint64_t slot_of(std::string_view code, uint64_t address) {
  size_t at = code.starts_with(kEndBranch) ? kEndBranch.size() : 0;
  if (code.substr(at).starts_with(kBoundsPrefix)) at += kBoundsPrefix.size();
  int32_t distance = 0;
  const size_t end = at + kJumpThroughSlot.size() + sizeof distance;
  if (end > code.size() || !code.substr(at).starts_with(kJumpThroughSlot)) return 0;
  std::memcpy(&distance, &code[end - sizeof distance], sizeof distance);
  return address + end + static_cast<uint64_t>(distance);
}

// What `code` starts with, which is a stub only if it has a slot.
inline PltStub plt_stub_at(std::string_view section, std::string_view code, uint64_t address) {
  // A stub that is never bound lazily is the jump alone.
  const uint32_t size = section == ".plt.got" && !code.starts_with(kEndBranch) ? 8 : 16;
  return {.address = address, .size = size, .slot = slot_of(code.substr(0, size), address)};
}

}  // namespace belay::profile::cpu
