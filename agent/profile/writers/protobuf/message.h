#pragma once

#include <cstdint>
#include <functional>
#include <protozero/pbf_writer.hpp>
#include <span>
#include <string>
#include <string_view>

namespace belay::profile {

// A protocol buffer, built by chaining. Two messages joined are one that has the fields of both.
// A field is named by a value of its message's enum.
class Message {
 public:
  // Zero is the default, and is left out.
  Message& number(auto field, uint64_t value) {
    if (value != 0) protozero::pbf_writer(bytes_).add_uint64(tag(field), value);
    return *this;
  }
  Message& fixed64(auto field, uint64_t value) {
    protozero::pbf_writer(bytes_).add_fixed64(tag(field), value);
    return *this;
  }
  Message& text(auto field, std::string_view value) {
    protozero::pbf_writer(bytes_).add_bytes(tag(field), value.data(), value.size());
    return *this;
  }
  Message& child(auto field, const Message& value) { return text(field, value.bytes_); }
  Message& numbers(auto field, std::span<const uint64_t> values) {
    protozero::pbf_writer(bytes_).add_packed_uint64(tag(field), values.begin(), values.end());
    return *this;
  }
  Message& fixed64s(auto field, std::span<const uint64_t> values) {
    protozero::pbf_writer(bytes_).add_packed_fixed64(tag(field), values.begin(), values.end());
    return *this;
  }
  // The start of a child that is too large to hold. Its `size` bytes must follow.
  Message& open_child(auto field, uint64_t size) {
    const auto type = static_cast<uint32_t>(protozero::pbf_wire_type::length_delimited);
    protozero::add_varint_to_buffer(&bytes_, (tag(field) << 3) | type);
    protozero::add_varint_to_buffer(&bytes_, size);
    return *this;
  }

  const std::string& bytes() const { return bytes_; }

 private:
  static uint32_t tag(auto field) { return static_cast<uint32_t>(field); }

  std::string bytes_;
};

// Takes the fields of a message that is too large to hold.
using Emit = std::function<void(const Message&)>;

}  // namespace belay::profile
