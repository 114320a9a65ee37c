#pragma once

// Recognises the few DWARF expressions that compilers, linkers and libc put in .eh_frame. Signal-safe.

#include <cstdint>
#include <utility>

#include "agent/native/dwarf_reader.h"
#include "agent/native/rule.h"

namespace belay::native {

namespace operation {
inline constexpr uint8_t kDeref = 0x06, kPlusUconst = 0x23, kLiteral0 = 0x30, kRegister0 = 0x70;
inline constexpr uint8_t kLiteralCount = 32;
}  // namespace operation

constexpr Base base_of(uint64_t dwarf_register) {
  if (dwarf_register == cpu::kSpRegister) return Base::kSp;
  return dwarf_register == cpu::kFpRegister ? Base::kFp : Base::kOther;
}

struct BaseAndOffset {
  Base base = Base::kOther;
  int64_t offset = 0;
};

// The "register + offset" that an expression starts with.
template <MemoryPolicy Memory>
BaseAndOffset read_register_and_offset(DwarfReader<Memory>& expression) {
  const Base base = base_of(static_cast<uint8_t>(expression.byte() - operation::kRegister0));
  return {base, base == Base::kOther ? 0 : expression.sleb()};
}

// Where a register is saved, in a signal frame or a function that realigns the stack.
template <MemoryPolicy Memory>
BaseAndOffset read_saved_expression(DwarfReader<Memory>& expression) {
  const BaseAndOffset place = read_register_and_offset(expression);
  return expression.at_end() ? place : BaseAndOffset{};
}

// What a PLT entry has pushed at `pc`, if the rest of the expression, from `first` on, is a PLT's.
template <MemoryPolicy Memory>
std::optional<int> read_plt_expression(DwarfReader<Memory>& expression, uint8_t first, Address pc) {
  if (first != cpu::kPltExpression[0]) return std::nullopt;
  uint8_t threshold = 0;
  for (size_t i = 1; i < cpu::kPltExpression.size(); ++i) {
    if (expression.at_end()) return std::nullopt;
    const uint8_t byte = expression.byte();
    if (i == cpu::kPltThresholdIndex) {
      threshold = byte - operation::kLiteral0;
    } else if (byte != cpu::kPltExpression[i]) {
      return std::nullopt;
    }
  }
  if (threshold >= operation::kLiteralCount) return std::nullopt;
  return cpu::plt_pushed_bytes(pc, threshold);
}

// Sets the rule's CFA from "register + offset", that with a load (signal frames, realigned stacks), that with
// a load and an addend (OpenSSL's assembly), or a PLT's expression. Any other leaves Base::kOther.
template <MemoryPolicy Memory>
void read_cfa_expression(DwarfReader<Memory>& expression, Address pc, Rule& rule) {
  const BaseAndOffset place = read_register_and_offset(expression);
  bool understood = place.base != Base::kOther && std::in_range<int32_t>(place.offset);
  int64_t offset = understood ? place.offset : 0;
  uint64_t addend = 0;
  rule.cfa_is_loaded = false;
  if (understood && !expression.at_end()) {
    const uint8_t next = expression.byte();
    rule.cfa_is_loaded = next == operation::kDeref;
    if (!rule.cfa_is_loaded) {
      const auto pushed = read_plt_expression(expression, next, pc);
      understood = pushed.has_value();
      offset += pushed.value_or(0);
    } else if (!expression.at_end()) {
      understood = expression.byte() == operation::kPlusUconst;
      if (understood) addend = expression.uleb();
    }
  }
  understood = understood && expression.at_end() && std::in_range<int32_t>(offset) && addend <= UINT8_MAX;
  rule.cfa_base = understood ? place.base : Base::kOther;
  rule.cfa_offset = static_cast<int32_t>(offset);
  rule.cfa_addend = static_cast<uint8_t>(addend);
}

}  // namespace belay::native
