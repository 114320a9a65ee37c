#pragma once

// JFR's compressed integers: seven bits a byte, lowest first, except that a ninth byte gives eight.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace belay {

// Writes up to nine bytes, and returns their end.
inline char* put_varint(char* out, uint64_t value) {
  for (int i = 0; i < 8 && value >= 0x80; ++i, value >>= 7) *out++ = static_cast<char>(value | 0x80);
  *out++ = static_cast<char>(value);
  return out;
}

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
  std::string_view rest() const { return rest_; }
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
    if (rest_.empty()) {
      fail();
      return 0;
    }
    const auto first = static_cast<uint8_t>(rest_.front());
    rest_.remove_prefix(1);
    return first;
  }
  uint64_t big_endian(size_t size) {
    uint64_t value = 0;
    for (const char part : take(size)) value = (value << 8) | static_cast<uint8_t>(part);
    return value;
  }
  uint64_t varint() {
    const std::string_view bytes = rest_;
    uint64_t value = 0;
    for (size_t at = 0; at < bytes.size(); ++at) {
      const uint64_t part = static_cast<uint8_t>(bytes[at]);
      if (part < 0x80 || at == 8) {
        rest_.remove_prefix(at + 1);
        return value | (part << (7 * at));
      }
      value |= (part & 0x7f) << (7 * at);
    }
    fail();
    return value;
  }
  // Eight bytes at a time. Each word starts with a number, so it holds no ninth byte.
  void skip_varints(uint64_t count) {
    static_assert(std::endian::native == std::endian::little);
    constexpr uint64_t kOnes = 0x0101010101010101;
    while (count > 0 && ok_) {
      uint64_t word = UINT64_MAX;
      if (rest_.size() >= sizeof word) std::memcpy(&word, rest_.data(), sizeof word);
      const uint64_t ends = (~word >> 7) & kOnes;
      if (ends == 0) {
        varint();
        --count;
        continue;
      }
      const uint64_t ended = ends * kOnes;  // In each byte, how many numbers have ended up to there.
      if (ended >> 56 >= count) {
        const uint64_t enough = (ended + ((0x80 - count) * kOnes)) & (kOnes << 7);
        return rest_.remove_prefix((std::countr_zero(enough) / 8) + 1);
      }
      count -= ended >> 56;
      rest_.remove_prefix(sizeof word - (std::countl_zero(ends) / 8));
    }
  }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace belay
