#include "agent/hotspot/walk/instruction_aarch64.h"

#include <array>
#include <bit>

#include "safety/platform/instructions_aarch64.h"

namespace belay::hotspot::cpu {
namespace {

namespace a64 = machine::a64;
using a64::field;
using a64::Pattern;
using a64::signed_field;

constexpr Pattern kAddImmediate = {0x9f800000, 0x91000000};  // Of 64 bits, as are the next five.
constexpr Pattern kAddShifted = {0x9fe00000, 0x8b000000};    // Shifted left.
constexpr Pattern kAddExtended = {0x9fe06000, 0x8b206000};
constexpr Pattern kAndImmediate = {0xff800000, 0x92000000};
constexpr Pattern kMoveBitmask = {0xff8003e0, 0xb20003e0};
constexpr Pattern kMoveRegister = {0xffe0ffe0, 0xaa0003e0};
constexpr Pattern kMoveWide = {0x1f800000, 0x12800000};
constexpr Pattern kMoveKeeping = {0xff800000, 0xf2800000};
constexpr Pattern kAnyAddExtended = {0x1fe00000, 0x0b200000};
constexpr Pattern kConditionalCompare = {0x1fe00000, 0x1a400000};
constexpr Pattern kSignOrStrip = {0xffff0000, 0xdac10000};
constexpr Pattern kWithImmediate = {0x1c000000, 0x10000000};
constexpr Pattern kWithRegisters = {0x0e000000, 0x0a000000};

constexpr Pattern kPair = {0x38000000, 0x28000000};
constexpr Pattern kScaledOffset = {0x39000000, 0x39000000};
constexpr Pattern kSmallOffset = {0x39200000, 0x38000000};
constexpr Pattern kVectorList = {0xbf000000, 0x0c000000};
constexpr Pattern kExclusive = {0x3f000000, 0x08000000};
constexpr Pattern kLoadField = {0xffc00000, 0xf9400000};
constexpr Pattern kLoadIndexed = {0xffe00c00, 0xf8600800};
constexpr Pattern kLoadLiteral = {0x3b000000, 0x18000000};
constexpr Pattern kScalableAccess = {0x9e000000, 0x84000000};

constexpr Pattern kReturn = {0xfee00000, 0xd6400000};
constexpr Pattern kReadSystemRegister = {0xfff00000, 0xd5300000};
constexpr Pattern kException = {0xff000000, 0xd4000000};
constexpr Pattern kSystemCall = {0xffe0001f, 0xd4000001};
constexpr Pattern kUndefined = {0x1e000000, 0x00000000};
// The JVM writes this over the entry of a method that it has retired, and its handler makes a jump of it.
constexpr uint32_t kNotEntrant = 0xd4bbd5a1;

bool bit(uint32_t word, int index) { return field(word, index, 1) != 0; }
Register or_sp(uint32_t word, int lowest) { return field(word, lowest, 5); }
Register or_zero(uint32_t word, int lowest) {
  return or_sp(word, lowest) == kSp ? kNoRegister : or_sp(word, lowest);
}

// A run of ones, rotated within an element that repeats.
int64_t bitmask(uint32_t word) {
  const uint32_t size_code = field(word, 22, 1) << 6 | (~field(word, 10, 6) & 0x3f);
  const uint32_t size = std::bit_floor(size_code | 1);
  uint64_t mask = (uint64_t{2} << (field(word, 10, 6) & (size - 1))) - 1;
  for (uint32_t filled = size; filled < 64; filled *= 2) mask |= mask << filled;
  return static_cast<int64_t>(std::rotr(mask, static_cast<int>(field(word, 16, 6))));
}

Instruction move_wide(uint32_t word) {
  const auto shift = static_cast<uint8_t>(16 * field(word, 21, 2));
  const Register target = or_zero(word, 0);
  if (kMoveKeeping.matches(word))
    return {.operation = Operation::kInsert, .target = target, .shift = shift, .value = field(word, 5, 16)};
  if (bit(word, 29)) return {.target = target};
  uint64_t value = uint64_t{field(word, 5, 16)} << shift;
  if (!bit(word, 30)) value = bit(word, 31) ? ~value : static_cast<uint32_t>(~value);
  return {.operation = Operation::kConstant, .target = target, .value = static_cast<int64_t>(value)};
}

Instruction arithmetic(uint32_t word, Address pc) {
  const Register target = or_zero(word, 0);
  const Register target_or_sp = bit(word, 29) ? target : or_sp(word, 0);  // Unless it sets the flags.
  const int64_t sign = bit(word, 30) ? -1 : 1;
  if (kAddImmediate.matches(word)) {
    return {.operation = Operation::kSet,
            .target = target_or_sp,
            .base = or_sp(word, 5),
            .value = sign * (int64_t{field(word, 10, 12)} << (12 * field(word, 22, 1)))};
  }
  if (kAddExtended.matches(word)) {
    return {.operation = Operation::kAdd,
            .target = target_or_sp,
            .base = or_sp(word, 5),
            .index = or_zero(word, 16),
            .value = sign * (1 << field(word, 10, 3))};
  }
  if (kAddShifted.matches(word) && field(word, 10, 6) < 8) {
    return {.operation = Operation::kAdd,
            .target = target,
            .base = or_zero(word, 5),
            .index = or_zero(word, 16),
            .value = sign * (1 << field(word, 10, 3))};
  }
  if (kAnyAddExtended.matches(word)) return {.target = target_or_sp};
  if (kMoveRegister.matches(word))
    return {.operation = Operation::kSet, .target = target, .base = or_zero(word, 16)};
  if (kAndImmediate.matches(word)) {
    return {.operation = Operation::kAnd,
            .target = or_sp(word, 0),
            .base = or_zero(word, 5),
            .value = bitmask(word)};
  }
  if (kMoveBitmask.matches(word))
    return {.operation = Operation::kConstant, .target = or_sp(word, 0), .value = bitmask(word)};
  if (kMoveWide.matches(word)) return move_wide(word);
  if (a64::kComputeAddress.matches(word)) {
    return {.operation = Operation::kConstant,
            .target = target,
            .value = static_cast<int64_t>(a64::computed_address(word, pc.value()))};
  }
  if (kConditionalCompare.matches(word) || kSignOrStrip.matches(word)) return {};
  return {.target = target};
}

// Only whole words of general registers are followed. `mode` is 1 to step afterwards, and 3 to step first.
Instruction access(uint32_t word, bool loads, bool is_word, int64_t offset, uint32_t mode) {
  const bool is_general = !bit(word, 26);
  const bool is_pair = kPair.matches(word);
  const bool names_registers = is_general && (loads || is_word);
  const Operation operation = loads ? Operation::kLoad : Operation::kStore;
  return {.operation = is_general && is_word ? operation : Operation::kOther,
          .target = names_registers ? or_zero(word, 0) : kNoRegister,
          .second = names_registers && is_pair ? or_zero(word, 10) : kNoRegister,
          .base = or_sp(word, 5),
          .step = static_cast<int16_t>(mode % 2 == 1 ? offset : 0),
          .is_pair = is_pair,
          .value = mode == 1 ? 0 : offset};
}

Instruction vector_list(uint32_t word) {
  constexpr std::array<uint8_t, 16> kRegisters = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
  if (!bit(word, 23)) return {.base = or_sp(word, 5)};
  const Register index = or_zero(word, 16);
  const int bytes = kRegisters[field(word, 12, 4)] * (bit(word, 30) ? 16 : 8);
  return {
      .base = or_sp(word, 5), .index = index, .step = static_cast<int16_t>(index == kNoRegister ? bytes : 0)};
}

Instruction load_or_store(uint32_t word) {
  const uint32_t size = field(word, 30, 2);
  const uint32_t kind = field(word, 22, 2);
  const bool is_vector = bit(word, 26);
  if (kPair.matches(word)) {
    const int scale = 4 << (is_vector ? size : size / 2);
    return access(word, bit(word, 22), size == 2, signed_field(word, 15, 7) * scale, field(word, 23, 2));
  }
  if (kVectorList.matches(word)) return vector_list(word);
  if (kLoadLiteral.matches(word)) return {.target = is_vector || size == 3 ? kNoRegister : or_zero(word, 0)};
  if (kExclusive.matches(word)) {
    return {.target = bit(word, 22) ? or_zero(word, 0) : kNoRegister,
            .second = or_zero(word, 16),
            .base = or_sp(word, 5)};
  }
  const bool prefetches = !is_vector && size == 3 && kind == 2;
  if (prefetches) return {.base = or_sp(word, 5)};
  if (kScaledOffset.matches(word)) return access(word, kind != 0, size == 3, field(word, 10, 12) << size, 0);
  if (kSmallOffset.matches(word))
    return access(word, kind != 0, size == 3, signed_field(word, 12, 9), field(word, 10, 2));
  // With an index, or atomic.
  const bool writes_register = !is_vector && (kind != 0 || field(word, 10, 2) == 0);
  return {.target = writes_register ? or_zero(word, 0) : kNoRegister, .base = or_sp(word, 5)};
}

Operation jump_through(Register address, uint32_t before) {
  constexpr Register kImport = 17;  // A PLT's stub loads it, and does one thing more before it jumps.
  if (or_sp(before, 0) != address)
    return address == kImport ? Operation::kJumpMemory : Operation::kJumpRegister;
  if (kMoveKeeping.matches(before) || (kAddImmediate.matches(before) && or_sp(before, 5) == address))
    return Operation::kJump;
  if (kLoadIndexed.matches(before)) return Operation::kJumpTable;
  return kLoadField.matches(before) ? Operation::kJumpMemory : Operation::kJumpRegister;
}

Instruction control(uint32_t word, uint32_t before, Address pc) {
  const auto to = [&](int64_t distance) { return static_cast<int64_t>((pc + distance).value()); };
  if (const auto distance = a64::branch_distance(word)) {
    return {.operation = a64::kJump.matches(word) ? Operation::kJump : Operation::kBranch,
            .value = to(*distance)};
  }
  if (a64::kCall.matches(word))
    return {.operation = Operation::kCall, .value = to(signed_field(word, 0, 26) * a64::kBytes)};
  if (kReturn.matches(word) || word == kNotEntrant) return {.operation = Operation::kReturn};
  const Register address = or_zero(word, 5);
  if (a64::kCallToRegister.matches(word)) return {.operation = Operation::kCall, .base = address};
  if (a64::kJumpToRegister.matches(word))
    return {.operation = jump_through(address, before), .base = address};
  if (kReadSystemRegister.matches(word)) return {.target = or_zero(word, 0)};
  if (kUndefined.matches(word) || (kException.matches(word) && !kSystemCall.matches(word)))
    return {.operation = Operation::kTrap};
  return {.base = kScalableAccess.matches(word) ? or_sp(word, 5) : kNoRegister};
}

}  // namespace

Instruction decode(uint32_t word, uint32_t word_before, Address pc) {
  Instruction decoded;
  if (kWithImmediate.matches(word) || kWithRegisters.matches(word)) {
    decoded = arithmetic(word, pc);
  } else {
    decoded = a64::kLoadOrStore.matches(word) ? load_or_store(word) : control(word, word_before, pc);
  }
  decoded.addresses_stack = decoded.base == kSp;
  return decoded;
}

}  // namespace belay::hotspot::cpu
