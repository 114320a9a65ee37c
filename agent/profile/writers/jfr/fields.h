#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "agent/plumbing/text.h"
#include "agent/plumbing/varint.h"
#include "agent/profile/encoding/jfr_types.h"

namespace belay::profile::jfr {

inline void put_field(std::string& out, uint64_t number) { put_varint(out, number); }
inline void put_field(std::string& out, std::string_view text) { put_string(out, to_utf8(text)); }

// The bytes of an event's or a constant's fields.
std::string fields(const auto&... values) {
  std::string out;
  (put_field(out, values), ...);
  return out;
}

}  // namespace belay::profile::jfr
