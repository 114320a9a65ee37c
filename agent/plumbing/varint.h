#pragma once

// JFR's compressed integers: seven bits a byte, lowest first, except that a ninth byte gives eight.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace belay {

inline void put_varint(std::string& out, uint64_t value) {
  for (int i = 0; i < 8 && value >= 0x80; ++i, value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

template <typename Integer>
std::string big_endian(Integer value) {
  std::string out;
  for (size_t i = sizeof value; i > 0; --i) out += static_cast<char>(value >> (8 * (i - 1)));
  return out;
}

// Reads bytes that may hold anything. Past the end it gives zeros, and is no longer ok().
class ByteCursor {
 public:
  explicit ByteCursor(std::string_view bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  size_t remaining() const { return rest_.size(); }
  void fail() {
    ok_ = false;
    rest_ = {};
  }

  std::string_view take(uint64_t count) {
    if (count > rest_.size()) fail();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  uint8_t byte() {
    const std::string_view taken = take(1);
    return taken.empty() ? 0 : static_cast<uint8_t>(taken[0]);
  }
  uint64_t big_endian(size_t size) {
    uint64_t value = 0;
    for (const char part : take(size)) value = (value << 8) | static_cast<uint8_t>(part);
    return value;
  }
  uint64_t varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 56; shift += 7) {
      const uint64_t part = byte();
      value |= (part & 0x7f) << shift;
      if (part < 0x80) return value;
    }
    return value | (uint64_t{byte()} << 56);
  }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace belay
