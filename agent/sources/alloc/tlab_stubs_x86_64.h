#pragma once

// The instructions of C1's allocation stubs in JDK 8.

#include <array>
#include <cstring>

#include "agent/sources/alloc/tlab_stubs.h"

namespace belay::sources::cpu {

inline constexpr std::string_view kOpenFrame = "\x55\x48\x8b\xec";  // push %rbp; mov %rsp, %rbp

// The stubs for instances push %rdi and %rbx and pop them again, and those for arrays compare the length.
inline constexpr StubShape kInstanceStub = {"\x57\x53", "\xc3\x5b\x5f"};
inline constexpr StubShape kArrayStub = {"\x81\xfb", "\xc3"};

inline std::array<uint8_t, 5> jump_forward(size_t bytes) {
  std::array<uint8_t, 5> jump = {0xe9};
  const auto distance = static_cast<int32_t>(bytes - jump.size());
  std::memcpy(&jump[1], &distance, sizeof distance);
  return jump;
}

}  // namespace belay::sources::cpu
