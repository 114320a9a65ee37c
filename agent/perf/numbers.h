#pragma once

#include "agent/plumbing/words.h"

namespace belay::perf {

// Decimal or 0x hex, as in events' names and the kernel's files.
inline std::optional<uint64_t> to_number(std::string_view text) {
  text = trimmed(text);
  return text.starts_with("0x") ? to_integer(text.substr(2), 16) : to_integer(text);
}

}  // namespace belay::perf
