#pragma once

// Compressed inputs, through libarchive. Only the command reads inputs: none of this is linked into the
// library.

#include <cstdint>
#include <string>
#include <string_view>

#include "safety/result.h"

namespace belay::profile {

// A file may unpack to this much, and to so many times its own size more.
inline constexpr uint64_t kUnpackedAllowance = uint64_t{64} << 20;
inline constexpr uint64_t kMostExpansion = 200;

struct Unpacked {
  std::string bytes;
  std::string damage;  // Why they end early, if they do.
};

bool is_packed(std::string_view start);
// The one file that packed bytes hold, under one or two layers. It may stop once it has `enough` bytes.
Result<Unpacked> unpack_file(std::string_view bytes, size_t enough = SIZE_MAX);

}  // namespace belay::profile
