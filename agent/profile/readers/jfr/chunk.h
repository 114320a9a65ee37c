#pragma once

// Any JFR chunk, read by its own metadata. Nothing in it is trusted.

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "agent/plumbing/varint.h"
#include "agent/profile/encoding/jfr_types.h"

namespace belay::profile::jfr {

struct Type {
  // Those of a fixed size are numbered by it.
  enum class Encoding : uint8_t { kByte = 1, kFloat = 4, kDouble = 8, kVarint, kString, kFields };
  struct Field {
    std::string name;
    const Type* type;
    bool pooled;
    bool array;
  };

  uint64_t id = 0;
  std::string name;
  Encoding encoding = Encoding::kFields;
  std::vector<Field> fields;
  std::unordered_map<uint64_t, std::string_view> pool;
};

// An event, a constant or a field. One that is null or missing gives zero, "" and more missing values.
class Value {
 public:
  Value() = default;
  Value(const Type& type, std::string_view bytes, uint64_t key = 0)
      : type_(&type), bytes_(bytes), key_(key) {}

  explicit operator bool() const { return !bytes_.empty(); }
  const Type& type() const { return *type_; }
  // A constant's key in its pool. A missing value that has one is a constant that the chunk lacks.
  uint64_t key() const { return key_; }

  Value operator[](std::string_view field) const;
  std::vector<Value> elements(std::string_view field, size_t most) const;
  uint64_t number() const;
  float real() const;  // Zero unless it is a float.
  // Of a string, or of a type that wraps one.
  std::string text() const;

 private:
  const Type::Field* seek(std::string_view field, ByteCursor& in) const;

  const Type* type_ = nullptr;
  std::string_view bytes_;
  uint64_t key_ = 0;
};

// Nothing unless the bytes start with a header of version 1 or 2.
std::optional<ChunkHeader> parse_header(std::string_view bytes);

class Chunk {
 public:
  // `bytes` start with the header, and may end early or run on into the next chunk.
  Chunk(const ChunkHeader& header, std::string_view bytes);
  Chunk(const Chunk&) = delete;

  size_t size() const { return bytes_.size(); }
  size_t damaged_bytes() const { return damaged_bytes_; }
  uint64_t id_of(std::string_view name) const;  // Zero if the type is not declared.
  void for_each_event(const std::function<void(const Value&)>& visit) const;

 private:
  struct RawEvent {
    uint64_t type;
    size_t size;
    std::string_view fields;
    bool padding;
  };

  std::optional<RawEvent> event_at(uint64_t offset) const;
  bool is_whole(const RawEvent& event) const;
  void read_metadata(uint64_t offset);
  // Returns the offset of the checkpoint before it, if any.
  std::optional<uint64_t> read_checkpoint(uint64_t offset);
  void find_events();

  std::string_view bytes_;
  std::unordered_map<uint64_t, Type> types_;
  std::set<uint64_t> checkpoints_;
  std::vector<uint32_t> events_;  // Offsets.
  size_t damaged_bytes_ = 0;
};

}  // namespace belay::profile::jfr
