#pragma once

// The instructions of C1's allocation stubs in JDK 8.

#include <array>
#include <bit>

#include "agent/sources/alloc/tlab_stubs.h"
#include "safety/platform/instructions_aarch64.h"

namespace belay::sources::cpu {

using namespace std::string_view_literals;

// stp x29, x30, [sp, -16]!; mov x29, sp
inline constexpr std::string_view kOpenFrame = "\xfd\x7b\xbf\xa9\xfd\x03\x00\x91"sv;

// The stubs for instances push x5 and x19 and pop them again, and those for arrays compare the length.
inline constexpr StubShape kInstanceStub = {"\xe5\x4f\xbf\xa9", "\xc0\x03\x5f\xd6\xe5\x4f\xc1\xa8"};
inline constexpr StubShape kArrayStub = {"\xe8\x5f\x40\xb2", "\xc0\x03\x5f\xd6"};

inline auto jump_forward(size_t bytes) {
  using namespace machine::a64;
  return std::bit_cast<std::array<uint8_t, kBytes>>(jump_by(static_cast<int64_t>(bytes)));
}

}  // namespace belay::sources::cpu
