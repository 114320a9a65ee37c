#pragma once

// The values in a JFR chunk, read by the types that it declares. Nothing in them is trusted.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/plumbing/varint.h"
#include "agent/profile/model/flat_map.h"

namespace belay::profile::jfr {

inline constexpr int kDeepestNesting = 16;

struct Constant {
  const char* bytes = nullptr;
  uint32_t size = 0;
  // What it has been read as, or zero: see Constants. Kept here, since a sample's lookup brings it in anyway.
  mutable uint32_t as_class = 0;
  mutable std::array<uint32_t, 2> as_stack{};

  explicit operator bool() const { return size != 0; }
};

struct Type {
  // Those of a fixed size are numbered by it.
  enum class Encoding : uint8_t { kByte = 1, kFloat = 4, kDouble = 8, kVarint, kString, kFields };
  struct Field {
    std::string name;
    const Type* type;
    bool pooled;
    bool array;

    bool holds_varints() const { return pooled || type->encoding == Encoding::kVarint; }
  };

  size_t place_of(std::string_view field) const;  // Past the last, if it has no such field.

  uint64_t id = 0;
  std::string name;
  Encoding encoding = Encoding::kFields;
  std::vector<Field> fields;
  bool flat = false;          // It has fields, and each is one varint.
  FlatMap<1, Constant> pool;  // By key.
};

// An event, a constant or a field. One that is null or missing gives zero, "" and more missing values.
class Value {
 public:
  struct Array {
    const Type::Field* field = nullptr;
    uint64_t size = 0;
    std::string_view bytes;  // From the first element to the end of the value that holds the array.
  };

  Value() = default;
  Value(const Type& type, std::string_view bytes) : type_(&type), bytes_(bytes) {}
  // The field's value, or one element of it, at the start of `bytes`. Those may run on beyond it.
  static Value at(const Type::Field& field, std::string_view bytes);

  explicit operator bool() const { return !bytes_.empty(); }
  const Type& type() const { return *type_; }
  // A constant's key in its pool. A missing value that has one is a constant that the chunk lacks.
  uint64_t key() const { return key_; }
  const Constant* constant() const { return constant_; }  // Null unless it is in a pool.

  Value operator[](std::string_view field) const;
  Array array(std::string_view field) const;
  uint64_t number() const {
    ByteCursor in(bytes_);
    return *this && type_->encoding == Type::Encoding::kByte ? in.byte() : in.varint();
  }
  float real() const;  // Zero unless it is a float.
  // Of a string, or of a type that wraps one.
  std::string text() const;

 private:
  friend class SplitValue;

  static Value pooled(const Type& type, uint64_t key) {
    Value value(type, {});
    value.key_ = key;
    value.constant_ = type.pool.find({key});
    if (value.constant_ != nullptr) value.bytes_ = {value.constant_->bytes, value.constant_->size};
    return value;
  }
  const Type::Field* seek(std::string_view field, ByteCursor& in) const;

  const Type* type_ = nullptr;
  std::string_view bytes_;
  uint64_t key_ = 0;
  const Constant* constant_ = nullptr;
};

// The fields of one value after another, each found in a single pass. For the many events of one type.
class SplitValue {
 public:
  void split(const Value& whole);
  // See Type::place_of.
  Value operator[](size_t place) const {
    if (place >= parts_.size() || type_->fields[place].array) return {};
    const Type::Field& field = type_->fields[place];
    return field.pooled ? Value::pooled(*field.type, ByteCursor(parts_[place]).varint())
                        : Value(*field.type, parts_[place]);
  }

 private:
  const Type* type_ = nullptr;
  std::vector<std::string_view> parts_;
};

// Skips it if `out` is null. A string that is a reference to the pool gives its key.
std::optional<uint64_t> read_string(ByteCursor& in, std::string* out);
// The bytes of the next value, or of a field's next element. Empty if they do not decode.
std::string_view take_value(const Type& type, ByteCursor& in);
std::string_view take_element(const Type::Field& field, ByteCursor& in);

}  // namespace belay::profile::jfr
