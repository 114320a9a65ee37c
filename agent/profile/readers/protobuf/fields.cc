#include "agent/profile/readers/protobuf/fields.h"

#include <algorithm>

namespace belay::profile {

Fields::Field Fields::take(std::string_view& rest, Wire wire) {
  Field field{.wire = wire, .whole = false};
  const bool varint = wire == kVarint || wire == kBytes;
  const size_t longest = varint ? 10 : wire == kFixed64 ? 8 : 4;
  for (size_t i = 0; !field.whole && !rest.empty(); ++i, rest.remove_prefix(1)) {
    const uint64_t byte = static_cast<uint8_t>(rest.front());
    field.number |= varint ? (byte & 0x7f) << (7 * i) : byte << (8 * i);
    field.whole = i + 1 == longest || (varint && byte < 0x80);
  }
  if (!field.whole) field.number = 0;
  if (wire != kBytes) return field;
  field.bytes = rest.substr(0, field.number);
  field.whole = field.whole && field.bytes.size() == field.number;
  field.number = 0;
  rest.remove_prefix(field.bytes.size());
  return field;
}

Fields::State Fields::scan(uint32_t tag, const std::function<void(const Field&)>& visit) const {
  for (std::string_view rest = bytes_; !rest.empty();) {
    const Field key = take(rest, kVarint);
    if (!key.whole) return State::kCutShort;
    const auto wire = static_cast<Wire>(key.number & 7);
    if (key.number >> 3 == 0 || (wire > kBytes && wire != kFixed32)) return State::kMalformed;
    const Field field = take(rest, wire);
    if (key.number >> 3 == tag) visit(field);
    if (!field.whole) return State::kCutShort;
  }
  return State::kWhole;
}

Fields::Field Fields::last(uint32_t tag) const {
  Field found;
  scan(tag, [&](const Field& field) {
    if (field.whole || found.bytes.empty()) found = field;
  });
  return found;
}

std::vector<std::string_view> Fields::all_whole(uint32_t tag) const {
  std::vector<std::string_view> found;
  scan(tag, [&](const Field& field) {
    if (field.whole && field.wire == kBytes) found.push_back(field.bytes);
  });
  return found;
}

std::vector<uint64_t> Fields::unpacked(uint32_t tag, Wire wire) const {
  std::vector<uint64_t> found;
  scan(tag, [&](const Field& field) {
    if (field.whole && field.wire == wire) found.push_back(field.number);
    for (std::string_view packed = field.bytes; !packed.empty();) found.push_back(take(packed, wire).number);
  });
  return found;
}

}  // namespace belay::profile
