#pragma once

// The StackMapTable attribute (JVMS 4.7.4). Each of its frames is told as a change to the one before, so a
// new local means writing them all in full.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "agent/sources/trace/class_file.h"

namespace belay::sources::bytecode {

struct VerifiedType {
  enum Tag : uint8_t {
    kTop,
    kInt,
    kFloat,
    kDouble,
    kLong,
    kNull,
    kUninitializedThis,
    kObject,
    kUninitialized
  };

  Tag tag = kTop;
  uint16_t operand = 0;  // A class in the pool, or the offset of a `new`.
};

struct StackMap {
  size_t offset = 0;
  std::vector<VerifiedType> locals;
  std::vector<VerifiedType> stack;
};

// Nothing if the table is malformed or too large. The classes of the method's parameters join the pool.
std::optional<std::vector<StackMap>> read_stack_maps(std::string_view table, ClassFile& file,
                                                     const Method& method);
// Each frame gets a long at `slot`. Nothing if one has locals there.
std::optional<std::string> write_stack_maps(std::span<const StackMap> frames, size_t slot);

}  // namespace belay::sources::bytecode
