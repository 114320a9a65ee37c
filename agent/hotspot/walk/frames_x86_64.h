#pragma once

// HotSpot's frames and registers on x86-64. Signal-safe. Include cpu.h for this.

#include <ucontext.h>

#include <array>
#include <cstdint>
#include <optional>

#include "agent/hotspot/layout.h"
#include "agent/hotspot/reader.h"
#include "agent/hotspot/walk/instruction_x86_64.h"

namespace belay::hotspot::cpu {

inline constexpr int kFrameAlignment = 16;  // Of a compiled frame's sp.

// Words from a caller's sp.
inline constexpr int kSavedFpBelowSp = -2;

// The pc of the frame at `sp`, which its callee saved. load(address) gives a word of the stack.
template <typename Load>
[[gnu::always_inline]] inline Address saved_pc(Address sp, Load load) {
  return load(sp.word(-1));
}

// Words from a frame's fp.
inline constexpr int kSavedFpSlot = 0;
inline constexpr int kReturnSlot = 1;
inline constexpr int kCallerSpSlot = 2;

// Words from the fp of a call from native code, for a JVM whose tables do not say.
inline constexpr int kCallWrapperSlot = -6;

// Words from an interpreted frame's fp. The tables give only the first, and not on JDK 8.
inline constexpr int kSenderSpSlot = -1;
inline constexpr int kMethodSlot = -3;
// JDK 9 put the class mirror above the rest.
constexpr int pool_cache_slot(const Layout& layout) { return layout.java_version == 8 ? -5 : -6; }
constexpr int locals_slot(const Layout& layout) { return pool_cache_slot(layout) - 1; }
constexpr int bytecode_slot(const Layout& layout) { return pool_cache_slot(layout) - 2; }

// The general registers, by their number in an instruction. Zero stands for unknown.
class Registers {
 public:
  explicit Registers(const Cursor& frame) {
    values_[kRsp] = frame.sp;
    values_[kRbp] = frame.fp;
  }
  explicit Registers(const ucontext_t& context) {
    constexpr std::array<uint8_t, kRegisterCount> kContextIndex = {
        REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    for (size_t i = 0; i < kRegisterCount; ++i) {
      values_[i] = Address(context.uc_mcontext.gregs[kContextIndex[i]]);
    }
  }

  Address get(Register name) const { return name == kNoRegister ? Address() : values_[name]; }
  void set(Register name, Address value) {
    if (name != kNoRegister) values_[name] = value;
  }

  Address sp() const { return values_[kRsp]; }
  Address fp() const { return values_[kRbp]; }
  // In the interpreter. The frame's slot is refreshed only around calls.
  Address bytecode_pointer() const { return values_[kR13]; }
  // At a call from compiled code.
  Address receiver() const { return values_[kRsi]; }

 private:
  std::array<Address, kRegisterCount> values_{};
};

// Where the call that returns to `pc` went, if its bytes say: `call rel32`, or `mov r10, imm64; call r10`.
template <MemoryPolicy Memory>
Address call_target(Reader<Memory>& read, Address pc) {
  constexpr uint32_t kCallR10 = 0xD2FF41;
  constexpr uint16_t kMoveToR10 = 0xBA49;
  if (read.template get<uint32_t>(pc - 4) >> 8 == kCallR10 && read.u16(pc - 13) == kMoveToR10) {
    return read.word(pc - 11);
  }
  return read.u8(pc - 5) == 0xE8 ? pc + read.i32(pc - 4) : Address();
}

// Whether a call instruction ends at `pc`.
template <MemoryPolicy Memory>
bool follows_call(Reader<Memory>& read, Address pc) {
  constexpr int kLongestCall = 7;
  const uint64_t before = read.u64(pc - kWordSize);
  for (int length = 2; length <= kLongestCall; ++length) {
    const Instruction call = decode(before >> (8 * (kWordSize - length)), 0);
    if (call.operation == Operation::kCall && call.length == length) return true;
  }
  return false;
}

// A poll in a loop faults, and the JVM's handler resumes at a blob that opens by making room for the return
// address that no call pushed.
template <MemoryPolicy Memory>
bool opens_poll_handler(Reader<Memory>& read, Address blob_code) {
  constexpr uint8_t kPushRbx = 0x53;
  return read.u8(blob_code) == kPushRbx;
}

// How far fp is above sp in a native function's body, going by its prologue. `code` runs from its entry to
// the call that it is in. Empty if it keeps no frame pointer, or moves sp by an amount that varies.
template <MemoryPolicy Memory>
std::optional<int64_t> native_fp_above_sp(Reader<Memory>& read, AddressRange code) {
  constexpr int64_t kLongestFunction = 16384;
  std::optional<int64_t> distance;
  bool in_prologue = true;
  for (Address pc = code.begin; pc < code.end;) {
    const Instruction next = decode(read.u64(pc), read.u64(pc + kWordSize));
    pc = pc + next.length;
    const bool sets_sp = next.operation == Operation::kSet && next.target == kRsp;
    const bool aligns_sp = next.operation == Operation::kAnd && next.target == kRsp;
    if (read.failed() || code.size() > kLongestFunction || aligns_sp ||
        (sets_sp && next.base == kNoRegister)) {
      return std::nullopt;
    }
    if (!distance) {
      if (next.operation == Operation::kSet && next.target == kRbp && next.base == kRsp)
        distance = next.value;
    } else if (in_prologue) {
      *distance += (next.operation == Operation::kPush ? kWordSize : 0) - int64_t{sets_sp ? next.value : 0};
      in_prologue = !sets_sp && next.operation < Operation::kLeave;
    }
  }
  return distance;
}

// A virtual thread's oldest thawed frame returns to a stub that opens with `mov rsp, [r15 + offset]`, where
// the JavaThread keeps its innermost ContinuationEntry. Gives the offset in the first such instruction that
// starts within `code`.
template <MemoryPolicy Memory>
int continuation_entry_field(Reader<Memory>& read, AddressRange code) {
  for (Address pc = code.begin; pc < code.end && !read.failed();) {
    const Instruction next = decode(read.u64(pc), read.u64(pc + kWordSize));
    if (next.operation == Operation::kLoad && next.target == kRsp && next.base == kR15) return next.value;
    pc = pc + next.length;
  }
  return kAbsent;
}

}  // namespace belay::hotspot::cpu
