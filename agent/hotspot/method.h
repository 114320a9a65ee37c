#pragma once

// A method's names and lines. They are stable only while the method is on a stack. Signal-safe.

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "agent/hotspot/layout.h"
#include "agent/hotspot/reader.h"
#include "safety/hash.h"
#include "safety/platform/machine.h"

namespace belay::hotspot {

inline constexpr uint16_t kNativeAccessFlag = 0x100;

// Modified UTF-8 in the JVM's memory.
struct Text {
  Address bytes;
  uint16_t size = 0;
};

struct MethodNames {
  Address const_method;
  Address pool;
  Address holder;
  Text class_name;
  Text name;
  Text signature;
};

// What a frame does not need until its method is first named.
struct MethodDetails {
  Text source_file;
  AddressRange line_table;
  uint16_t access_flags = 0;
};

// What tells a method from any other that takes its address, for as long as no class is unloaded. Until then
// only a redefinition frees a method, and that leaves each name of a class at its index in the pool.
struct MethodMark {
  Address const_method;
  Address pool;
  Address pool_cache;
  Address holder;
  uint64_t shape;  // See shape_of.

  uint16_t code_size() const { return static_cast<uint16_t>(shape); }
};

// Tells a garbage pointer from metadata before it costs a fault.
constexpr bool could_be_metadata(Address address) {
  constexpr uintptr_t kLowest = 0x10000;
  return address.word_aligned() && address.value() - kLowest < machine::kUserAddresses;
}

template <MemoryPolicy Memory>
bool spells(Reader<Memory>& read, Text text, std::string_view expected) {
  Address next = text.bytes;
  return text.size == expected.size() && std::ranges::all_of(expected, [&](char byte) {
           return read.template get<char>(std::exchange(next, next + 1)) == byte;
         });
}

// Empty when `symbol` cannot be one.
template <MemoryPolicy Memory>
Text symbol_text(Reader<Memory>& read, const Layout& layout, Address symbol) {
  if (!could_be_metadata(symbol)) return {};
  return {symbol + layout.symbol.body, read.u16(symbol + layout.symbol.length)};
}

template <MemoryPolicy Memory>
Text class_name(Reader<Memory>& read, const Layout& layout, Address klass) {
  return could_be_metadata(klass) ? symbol_text(read, layout, read.word(klass + layout.klass.name)) : Text{};
}

template <MemoryPolicy Memory>
Text pool_text(Reader<Memory>& read, const Layout& layout, Address pool, uint16_t index) {
  if (index == 0 || index >= read.i32(pool + layout.pool.length)) return {};
  return symbol_text(read, layout, read.word((pool + layout.pool.size).word(index)));
}

// False when `method` does not look like a Method.
template <MemoryPolicy Memory>
bool read_method_names(Reader<Memory>& read, const Layout& layout, Address method, MethodNames& names) {
  if (!could_be_metadata(method)) return false;
  names.const_method = read.word(method + layout.method.const_method);
  if (!could_be_metadata(names.const_method)) return false;
  names.pool = read.word(names.const_method + layout.const_method.pool);
  if (!could_be_metadata(names.pool)) return false;
  names.holder = read.word(names.pool + layout.pool.holder);
  names.class_name = class_name(read, layout, names.holder);
  names.name =
      pool_text(read, layout, names.pool, read.u16(names.const_method + layout.const_method.name_index));
  names.signature =
      pool_text(read, layout, names.pool, read.u16(names.const_method + layout.const_method.signature_index));
  return names.class_name.size != 0 && names.name.size != 0 && names.signature.size != 0 &&
         read.u8(names.signature.bytes) == '(';
}

template <MemoryPolicy Memory>
std::optional<MethodNames> method_names(Reader<Memory>& read, const Layout& layout, Address method) {
  MethodNames names;
  return read_method_names(read, layout, method, names) ? std::optional(names) : std::nullopt;
}

template <MemoryPolicy Memory>
MethodDetails method_details(Reader<Memory>& read, const Layout& layout, Address method,
                             const MethodNames& names) {
  const Layout::ConstMethod& fields = layout.const_method;
  const Address source_index = layout.pool.source_file_index != kAbsent
                                   ? names.pool + layout.pool.source_file_index
                                   : names.holder + layout.klass.source_file_index;
  MethodDetails details{.source_file = pool_text(read, layout, names.pool, read.u16(source_index)),
                        .access_flags = read.u16(method + layout.method.access_flags)};
  if ((read.u16(names.const_method + fields.flags) & fields.has_lines_mask) != 0) {
    // 65,535 entries of 7 bytes, which is more than a class file can ask for.
    constexpr int64_t kMostBytes = int64_t{7} * UINT16_MAX;
    const Address begin = names.const_method + fields.size + read.u16(names.const_method + fields.code_size);
    const Address end = names.const_method.word(read.i32(names.const_method + fields.words));
    details.line_table = {begin, std::min(end, begin + kMostBytes)};
  }
  return details;
}

template <MemoryPolicy Memory>
[[gnu::always_inline]] inline uint64_t shape_of(Reader<Memory>& read, const Layout& layout,
                                                Address const_method) {
  const Layout::ConstMethod& fields = layout.const_method;
  return read.u16(const_method + fields.code_size) |
         (uint64_t{read.u16(const_method + fields.name_index)} << 16) |
         (uint64_t{read.u16(const_method + fields.signature_index)} << 32) |
         (uint64_t{read.u16(const_method + fields.words)} << 48);
}

template <MemoryPolicy Memory>
MethodMark mark_of(Reader<Memory>& read, const Layout& layout, Address method) {
  const Address const_method = read.word(method + layout.method.const_method);
  const Address pool = read.word(const_method + layout.const_method.pool);
  return {const_method, pool, read.word(pool + layout.pool.cache), read.word(pool + layout.pool.holder),
          shape_of(read, layout, const_method)};
}

// It follows no pointer that it reads, so the loads overlap. Nor can they fault: the JVM unmaps metadata only
// after unloading a class, and each comparison confirms the address of the next load.
template <MemoryPolicy Memory>
[[gnu::always_inline]] inline bool has_mark(Reader<Memory>& read, const Layout& layout, Address method,
                                            const MethodMark& mark) {
  return read.word(method + layout.method.const_method) == mark.const_method &&
         read.word(mark.const_method + layout.const_method.pool) == mark.pool &&
         shape_of(read, layout, mark.const_method) == mark.shape &&
         read.word(mark.pool + layout.pool.holder) == mark.holder;
}

// Loads whole aligned words, which never reach into a page that the text does not.
template <MemoryPolicy Memory>
uint64_t hash_text(Reader<Memory>& read, uint64_t hash, Text text) {
  if (text.size == 0) return hash;
  const auto skipped = static_cast<int>(text.bytes.value() % kWordSize);
  const Address end = text.bytes + text.size;
  Address at = text.bytes - skipped;
  uint64_t word = read.u64(at) & (~uint64_t{0} << (8 * skipped));
  for (; end - at > kWordSize && !read.failed(); word = read.u64(at)) {
    hash = hash_word(hash, word);
    at = at + kWordSize;
  }
  const auto excess = static_cast<unsigned>(kWordSize - (end - at)) % kWordSize;
  return hash_word(hash + text.size, word << (8 * excess));
}

// The JVM reuses the addresses of unloaded classes, so a method's identity includes the text of its names.
// The sizes tell most redefined versions apart, whose lines differ.
template <MemoryPolicy Memory>
std::array<uint64_t, 3> method_identity(Reader<Memory>& read, const Layout& layout,
                                        const MethodNames& names) {
  const uint64_t text =
      hash_word(hash_word(hash_text(read, 1, names.class_name), hash_text(read, 2, names.name)),
                hash_text(read, 3, names.signature));
  const uint64_t words = read.template get<uint32_t>(names.const_method + layout.const_method.words);
  return {names.const_method.value(), text,
          (words << 16) | read.u16(names.const_method + layout.const_method.code_size)};
}

}  // namespace belay::hotspot
