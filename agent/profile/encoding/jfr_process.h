#pragma once

// Between the values of a sample of `proc`, as schema/process_fields.h has them, and their JFR fields.

#include <bit>
#include <cmath>
#include <string>
#include <string_view>

#include "agent/plumbing/text.h"
#include "agent/plumbing/varint.h"
#include "agent/plumbing/words.h"
#include "agent/profile/encoding/jfr_types.h"
#include "agent/schema/process_fields.h"

namespace belay::profile::jfr {

inline constexpr double kThousand = 1000;

// Zeros for a sample that has lost its values in another format.
inline std::string process_field_bytes(std::string_view values) {
  values = values.starts_with(kBeforeProcessValues) ? values.substr(kBeforeProcessValues.size()) : "";
  std::string out;
  for (const ProcessField& field : kProcessFields) {
    const std::string_view value = take_until(values, "\n");
    const uint64_t number = to_integer(value).value_or(0);
    if (field.kind == ProcessField::Kind::kText) {
      put_string(out, value);
    } else if (field.kind == ProcessField::Kind::kThousandths) {
      out += big_endian(std::bit_cast<uint32_t>(static_cast<float>(static_cast<double>(number) / kThousand)));
    } else {
      put_varint(out, number);
    }
  }
  return out;
}

// `event` is a reader's Value. Empty if it names no process.
std::string process_values_of(const auto& event) {
  constexpr double kMost = 1e15;
  if (event["pid"].number() == 0) return "";
  std::string values(kBeforeProcessValues);
  for (const auto& [name, kind] : kProcessFields) {
    if (kind == ProcessField::Kind::kText) {
      values += printable(event[name].text());
    } else if (kind == ProcessField::Kind::kThousandths) {
      const double real = event[name].real();
      values += std::to_string(real > 0 && real < kMost ? std::llround(real * kThousand) : 0);
    } else {
      values += std::to_string(event[name].number());
    }
    values += '\n';
  }
  return values;
}

}  // namespace belay::profile::jfr
