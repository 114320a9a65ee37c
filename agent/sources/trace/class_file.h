#pragma once

// The parts of a class file (JVMS chapter 4) that tracing changes. The bytes may hold anything, since the JVM
// has not yet checked them.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/plumbing/varint.h"

namespace belay::sources::bytecode {

inline uint16_t take_u2(ByteCursor& in) { return static_cast<uint16_t>(in.big_endian(2)); }
inline std::string u2(size_t value) { return big_endian(static_cast<uint16_t>(value)); }
inline std::string u4(size_t value) { return big_endian(static_cast<uint32_t>(value)); }

// Entries are only appended, so the rest of the class keeps its meaning.
class ConstantPool {
 public:
  explicit ConstantPool(ByteCursor& in);

  // Each is empty if the entry is of another kind.
  std::string_view text(size_t index) const;
  std::string_view class_name(size_t index) const;
  std::string_view method_name(size_t index) const;

  uint16_t add_text(std::string_view text);
  uint16_t add_class(std::string_view name);
  uint16_t add_method(std::string_view owner, std::string_view name, std::string_view descriptor);

  bool overflows() const { return entries_.size() + added_.size() > UINT16_MAX; }
  std::string bytes() const;

 private:
  enum Tag : char { kUtf8 = 1, kLong = 5, kDouble, kClass, kMethodref = 10, kNameAndType = 12 };

  // The nth index in an entry of that kind, or else zero.
  uint16_t link(size_t index, Tag tag, size_t nth) const;
  uint16_t add(Tag tag, const std::string& contents);

  std::vector<std::string_view> entries_;  // With their tags.
  std::map<std::string, uint16_t> added_;
  std::string added_bytes_;
};

struct Attribute {
  uint16_t name = 0;
  std::string_view contents;
};
std::vector<Attribute> take_attributes(ByteCursor& in);

struct Method {
  static constexpr uint16_t kStatic = 0x8;
  static constexpr uint16_t kBridge = 0x40;

  uint16_t flags = 0;
  std::string_view name;
  std::string_view descriptor;
  std::string_view code;  // The contents of its Code attribute; empty if it is native or abstract.
  std::string_view annotations;
};

// It points into the bytes.
struct ClassFile {
  static std::optional<ClassFile> parse(std::string_view bytes);

  std::string_view name() const { return pool.class_name(this_class); }
  bool has_stack_maps() const { return version >= 50; }
  // It looks no further than the first annotation that has elements.
  bool is_marked(const Method& method, std::string_view end_of_type) const;

  uint16_t version = 0;
  ConstantPool pool;
  uint16_t this_class = 0;
  std::string_view after_pool;
  std::vector<Method> methods;
};

}  // namespace belay::sources::bytecode
