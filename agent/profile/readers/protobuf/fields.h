#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

namespace belay::profile {

// A protocol buffer that may hold anything. Unlike protozero's reader, it gives what one that was cut short
// still has. A field is named by a value of its message's enum; one that is missing gives zero or nothing.
class Fields {
 public:
  enum class State : uint8_t { kWhole, kCutShort, kMalformed };

  explicit Fields(std::string_view bytes) : bytes_(bytes) {}

  bool empty() const { return bytes_.empty(); }
  State state() const {
    return scan(0, [](const Field&) {});
  }

  uint64_t number(auto field) const { return last(static_cast<uint32_t>(field)).number; }
  // These two give a field that was cut short too.
  std::string_view text(auto field) const { return last(static_cast<uint32_t>(field)).bytes; }
  Fields child(auto field) const { return Fields(text(field)); }
  // Of a repeated field.
  std::vector<std::string_view> all(auto field) const { return all_whole(static_cast<uint32_t>(field)); }
  std::vector<uint64_t> numbers(auto field) const { return unpacked(static_cast<uint32_t>(field), kVarint); }
  std::vector<uint64_t> fixed64s(auto field) const {
    return unpacked(static_cast<uint32_t>(field), kFixed64);
  }

 private:
  enum Wire : uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };
  struct Field {
    Wire wire = kVarint;
    uint64_t number = 0;
    std::string_view bytes;
    bool whole = true;
  };

  static Field take(std::string_view& rest, Wire wire);
  State scan(uint32_t tag, const std::function<void(const Field&)>& visit) const;
  Field last(uint32_t tag) const;
  std::vector<std::string_view> all_whole(uint32_t tag) const;
  std::vector<uint64_t> unpacked(uint32_t tag, Wire wire) const;

  std::string_view bytes_;
};

}  // namespace belay::profile
