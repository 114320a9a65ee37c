#include "agent/profile/readers/jfr/value.h"

#include <algorithm>
#include <bit>

#include "agent/plumbing/text.h"
#include "agent/profile/encoding/jfr_types.h"

namespace belay::profile::jfr {
namespace {

void skip_field(const Type::Field& field, ByteCursor& in, int depth);

// Every value takes at least a byte, which bounds the work by the size of the input.
void skip_values(const Type& type, uint64_t count, ByteCursor& in, int depth) {
  using enum Type::Encoding;
  if (count > in.remaining()) return in.fail();
  if (type.encoding == kVarint) return in.skip_varints(count);
  if (type.flat) return in.skip_varints(count * type.fields.size());
  for (; count > 0 && in.ok(); --count) {
    if (type.encoding == kString) {
      read_string(in, nullptr);
    } else if (type.encoding == kFields) {
      if (type.fields.empty() || depth == kDeepestNesting) in.fail();
      for (size_t i = 0; i < type.fields.size() && in.ok(); ++i) skip_field(type.fields[i], in, depth + 1);
    } else {
      in.take(static_cast<size_t>(type.encoding));
    }
  }
}

void skip_field(const Type::Field& field, ByteCursor& in, int depth) {
  if (!field.array && field.holds_varints()) return static_cast<void>(in.varint());
  const uint64_t count = field.array ? in.varint() : 1;
  if (field.holds_varints()) return in.skip_varints(count);
  skip_values(*field.type, count, in, depth);
}

std::string_view taken_from(std::string_view start, const ByteCursor& in) {
  return in.ok() ? start.substr(0, start.size() - in.remaining()) : std::string_view();
}

}  // namespace

std::optional<uint64_t> read_string(ByteCursor& in, std::string* out) {
  const auto encoding = static_cast<StringEncoding>(in.byte());
  if (encoding <= StringEncoding::kEmpty) return std::nullopt;
  const uint64_t length = in.varint();
  if (encoding == StringEncoding::kPooled) return length;
  if (encoding > StringEncoding::kLatin1) in.fail();
  if (encoding == StringEncoding::kUtf8) {
    const std::string_view bytes = in.take(length);
    if (out != nullptr) *out = bytes;
    return std::nullopt;
  }
  // Surrogates come out as in modified UTF-8, which Profile::intern joins.
  for (uint64_t i = 0; i < length && in.ok(); ++i) {
    const auto unit = static_cast<char16_t>(encoding == StringEncoding::kUtf16 ? in.varint() : in.byte());
    if (out != nullptr) append_utf8(*out, unit);
  }
  return std::nullopt;
}

std::string_view take_value(const Type& type, ByteCursor& in) {
  const std::string_view start = in.rest();
  skip_values(type, 1, in, 0);
  return taken_from(start, in);
}

std::string_view take_element(const Type::Field& field, ByteCursor& in) {
  if (!field.pooled) return take_value(*field.type, in);
  const std::string_view start = in.rest();
  in.varint();
  return taken_from(start, in);
}

size_t Type::place_of(std::string_view field) const {
  return static_cast<size_t>(std::ranges::find(fields, field, &Field::name) - fields.begin());
}

Value Value::at(const Type::Field& field, std::string_view bytes) {
  ByteCursor in(bytes);
  return field.pooled ? pooled(*field.type, in.varint()) : Value(*field.type, take_value(*field.type, in));
}

const Type::Field* Value::seek(std::string_view field, ByteCursor& in) const {
  if (!*this) return nullptr;
  for (const Type::Field& candidate : type_->fields) {
    if (candidate.name == field) return &candidate;
    skip_field(candidate, in, 0);
  }
  return nullptr;
}

Value Value::operator[](std::string_view field) const {
  ByteCursor in(bytes_);
  const Type::Field* found = seek(field, in);
  return found == nullptr || found->array ? Value() : at(*found, in.rest());
}

Value::Array Value::array(std::string_view field) const {
  ByteCursor in(bytes_);
  const Type::Field* found = seek(field, in);
  if (found == nullptr || !found->array) return {};
  const uint64_t size = in.varint();
  return {found, size, in.rest()};
}

float Value::real() const {
  if (!*this || type_->encoding != Type::Encoding::kFloat) return 0;
  return std::bit_cast<float>(static_cast<uint32_t>(ByteCursor(bytes_).big_endian(sizeof(float))));
}

std::string Value::text() const {
  Value value = *this;
  for (int depth = 0; value && depth < kDeepestNesting; ++depth) {
    if (value.type_->encoding != Type::Encoding::kString) {
      value = value.type_->fields.empty() ? Value() : value[value.type_->fields[0].name];
      continue;
    }
    ByteCursor in(value.bytes_);
    std::string out;
    const std::optional<uint64_t> key = read_string(in, &out);
    if (!key) return out;
    value = pooled(*value.type_, *key);
  }
  return {};
}

void SplitValue::split(const Value& whole) {
  type_ = whole.type_;
  parts_.resize(type_->fields.size());
  ByteCursor in(whole.bytes_);
  for (size_t place = 0; place < parts_.size(); ++place) {
    const std::string_view start = in.rest();
    skip_field(type_->fields[place], in, 0);
    parts_[place] = taken_from(start, in);
  }
}

}  // namespace belay::profile::jfr
