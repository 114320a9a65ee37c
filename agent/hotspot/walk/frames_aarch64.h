#pragma once

// HotSpot's frames and registers on arm64. Signal-safe. Include cpu.h for this.

#include <ucontext.h>

#include <array>
#include <cstdint>
#include <optional>

#include "agent/hotspot/layout.h"
#include "agent/hotspot/reader.h"
#include "agent/hotspot/walk/instruction_aarch64.h"
#include "agent/hotspot/walk/model_stack.h"

namespace belay::hotspot::cpu {

inline constexpr int kFrameAlignment = 16;  // Of a compiled frame's sp.

// Words from a caller's sp.
inline constexpr int kSavedFpBelowSp = -2;

// The pc of the frame at `sp`, which its callee saved. load(address) gives a word of the stack.
template <typename Load>
[[gnu::always_inline]] inline Address saved_pc(Address sp, Load load) {
  return machine::without_signature(load(sp.word(-1)));
}

// Words from a frame's fp.
inline constexpr int kSavedFpSlot = 0;
inline constexpr int kReturnSlot = 1;
inline constexpr int kCallerSpSlot = 2;

// Words from the fp of a call from native code, for a JVM whose tables do not say.
inline constexpr int kCallWrapperSlot = -8;

// Words from an interpreted frame's fp.
inline constexpr int kSenderSpSlot = -1;
inline constexpr int kMethodSlot = -3;
// JDK 9 put the class mirror, and a word to pair it with, above the rest.
constexpr int pool_cache_slot(const Layout& layout) { return layout.java_version == 8 ? -5 : -7; }
constexpr int locals_slot(const Layout& layout) { return pool_cache_slot(layout) - 1; }
constexpr int bytecode_slot(const Layout& layout) { return pool_cache_slot(layout) - 2; }

// The general registers, by their number in an instruction. Zero stands for unknown.
class Registers {
 public:
  explicit Registers(const Cursor& frame) {
    values_[kSp] = frame.sp;
    values_[kFp] = frame.fp;
    values_[kLr] = frame.lr;
  }
  explicit Registers(const ucontext_t& context) {
    for (size_t i = 0; i < kSp; ++i) values_[i] = Address(context.uc_mcontext.regs[i]);
    values_[kSp] = Address(context.uc_mcontext.sp);
  }

  Address get(Register name) const { return name == kNoRegister ? Address() : values_[name]; }
  void set(Register name, Address value) {
    if (name != kNoRegister) values_[name] = value;
  }

  Address sp() const { return values_[kSp]; }
  Address fp() const { return values_[kFp]; }
  // In the interpreter. The frame's slot is refreshed only around calls.
  Address bytecode_pointer() const { return values_[22]; }
  // At a call from compiled code.
  Address receiver() const { return values_[1]; }

 private:
  std::array<Address, kRegisterCount> values_{};
};

// What an instruction that does not touch memory leaves in its target. get(register) gives an operand.
template <typename Get>
Address result_of(const Instruction& instruction, Get get) {
  const auto value = static_cast<uint64_t>(instruction.value);
  switch (instruction.operation) {
    case Operation::kConstant:
      return Address(value);
    case Operation::kInsert:
      return Address((get(instruction.target).value() & ~(uint64_t{0xffff} << instruction.shift)) |
                     value << instruction.shift);
    case Operation::kSet:
      return plus(get(instruction.base), instruction.value);
    case Operation::kAdd: {
      const uint64_t index = get(instruction.index).value();
      return index != 0 ? plus(get(instruction.base), static_cast<int64_t>(index * value)) : Address();
    }
    case Operation::kAnd:
      return Address(get(instruction.base).value() & value);
    default:
      return {};
  }
}

// Without regard to the one before it.
template <MemoryPolicy Memory>
Instruction instruction_at(Reader<Memory>& read, Address pc) {
  return decode(read.template get<uint32_t>(pc), 0, pc);
}

// Where the call that returns to `pc` went, if the code says: `bl`, or `blr` to a constant just built.
template <MemoryPolicy Memory>
Address call_target(Reader<Memory>& read, Address pc) {
  constexpr int kMostBefore = 4;
  const Address at = pc - Instruction::length;
  const Instruction call = instruction_at(read, at);
  if (call.operation != Operation::kCall) return {};
  if (call.base == kNoRegister) return Address(call.value);
  Address built;
  for (int before = kMostBefore; before > 0; --before) {
    const Instruction step = instruction_at(read, at - (before * Instruction::length));
    if (step.target == call.base)
      built = result_of(step, [&](Register name) { return name == call.base ? built : Address(); });
  }
  return built;
}

// Whether a call instruction ends at `pc`.
template <MemoryPolicy Memory>
bool follows_call(Reader<Memory>& read, Address pc) {
  return pc.value() % Instruction::length == 0 &&
         instruction_at(read, pc - Instruction::length).operation == Operation::kCall;
}

// A poll in a loop faults, and the JVM's handler resumes at a blob that saves a stale lr. Before its first
// call, the blob loads the poll's address from the thread to put in its place.
template <MemoryPolicy Memory>
bool opens_poll_handler(Reader<Memory>& read, Address blob_code) {
  constexpr int kMostBeforeCall = 128;
  for (int count = 0; count < kMostBeforeCall && !read.failed(); ++count) {
    const Instruction next = instruction_at(read, blob_code + (count * Instruction::length));
    if (next.operation == Operation::kLoad && next.base == kThread) return true;
    if (next.operation >= Operation::kCall) break;
  }
  return false;
}

// How far fp is above sp in a native function's body, going by its prologue. `code` runs from its entry to
// the call that it is in. Empty if it keeps no frame pointer, or moves sp by an amount that varies.
template <MemoryPolicy Memory>
std::optional<int64_t> native_fp_above_sp(Reader<Memory>& read, AddressRange code) {
  constexpr int64_t kLongestFunction = 16384;
  if (code.size() > kLongestFunction) return std::nullopt;
  std::optional<int64_t> distance;
  bool in_prologue = true;
  for (Address pc = code.begin; pc < code.end; pc = pc + Instruction::length) {
    const Instruction next = instruction_at(read, pc);
    const bool is_set = next.operation == Operation::kSet;
    const bool varies = next.target == kSp && (!is_set || (next.base != kSp && next.base != kFp));
    if (read.failed() || varies) return std::nullopt;
    if (!distance) {
      if (is_set && next.target == kFp && next.base == kSp) distance = next.value;
    } else if (in_prologue) {
      if (next.base == kSp) *distance -= next.step + (next.target == kSp ? next.value : 0);
      in_prologue = next.operation < Operation::kCall;
    }
  }
  return distance;
}

// A virtual thread's oldest thawed frame returns to a stub that opens by loading sp, through a scratch
// register, from where the JavaThread keeps its innermost ContinuationEntry. Gives the offset in the first
// such load that starts within `code`.
template <MemoryPolicy Memory>
int continuation_entry_field(Reader<Memory>& read, AddressRange code) {
  for (Address pc = code.begin; pc < code.end && !read.failed(); pc = pc + Instruction::length) {
    const Instruction load = instruction_at(read, pc);
    if (load.operation != Operation::kLoad || load.base != kThread) continue;
    const Instruction move = instruction_at(read, pc + Instruction::length);
    if (move.operation == Operation::kSet && move.target == kSp && move.base == load.target)
      return static_cast<int>(load.value);
  }
  return kAbsent;
}

}  // namespace belay::hotspot::cpu
