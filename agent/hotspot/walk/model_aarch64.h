#pragma once

// What instructions do to the registers and the stack, for a Lookahead. Signal-safe. Include cpu.h for this.

#include <cstdint>

#include "agent/hotspot/reader.h"
#include "agent/hotspot/walk/frames_aarch64.h"
#include "agent/hotspot/walk/instruction_aarch64.h"
#include "agent/hotspot/walk/model_stack.h"
#include "safety/platform/instructions_aarch64.h"

namespace belay::hotspot::cpu {

// Longer than any run without a use of the stack in a prologue or an epilogue, and than most that an
// intrinsic makes between a push and its pop.
inline constexpr int kQuietInMethod = 48;
inline constexpr int kQuietInInterpreter = 32;

template <MemoryPolicy Memory>
class Model {
 public:
  Model(Reader<Memory>& read, AddressRange stack, const Registers& registers)
      : read_(read), stack_(stack), registers_(registers) {}

  // Zero is unknown, and so is an address outside the stack.
  Address sp() const { return registers_.sp(); }
  Address fp() const { return registers_.fp(); }
  Address load(Address slot) { return stack_.load(read_, slot); }

  // Where a return from here would lead.
  Cursor after_return() { return {lr(), sp(), fp()}; }

  Address jump_target() const { return registers_.get(jump_register_); }
  // Either adapter jumps through a register, with the caller's own sp in another, which JDK 20 changed.
  bool enters_interpreter() const { return jump_register_ != kNoRegister; }
  Address sender_sp(const Layout& layout) const { return registers_.get(layout.java_version < 20 ? 13 : 19); }
  // Exception code has the return address in lr, or pops it into x3, and jumps to the caller's handler.
  Address throwing_pc() const { return throwing_pc_; }
  // That address, once at the handler.
  Address handler_argument() const { return machine::without_signature(registers_.get(kThrowingPc)); }

 protected:
  bool failed() const { return read_.failed() || stack_.overflowed(); }
  Instruction fetch(Address pc) {
    const uint64_t words = read_.u64(pc - Instruction::length);
    const Instruction instruction =
        decode(static_cast<uint32_t>(words >> 32), static_cast<uint32_t>(words), pc);
    if (instruction.operation == Operation::kJump) return unless_it_returns(instruction, pc);
    const bool is_indirect =
        instruction.operation == Operation::kJumpRegister || instruction.operation == Operation::kJumpMemory;
    return is_indirect && enters_unrolled_loop(instruction, pc) ? Instruction{} : instruction;
  }
  Address destination(const Instruction& jump, Address /*next*/) const {
    return jump.base == kNoRegister ? Address(jump.value) : registers_.get(jump.base);
  }
  void note_jump_out(const Instruction& jump, AddressRange code) {
    jump_register_ = jump.base;
    // After a call of its own, the code's lr says nothing of its caller.
    if (!throwing_pc_ && !code.contains(lr())) throwing_pc_ = lr();
  }

  static bool is_asked_stop(const Instruction& instruction, const LookaheadRules& rules) {
    // Barriers open and leave frames within the interpreter's. Only its own exits load the sender's sp.
    if (instruction.operation == Operation::kLoad)
      return rules.stop_at_leave && instruction.base == kFp && instruction.value == kSenderSpSlot * kWordSize;
    return instruction.operation == Operation::kStore && instruction.target != kNoRegister &&
           instruction.base == kThread && instruction.value == rules.anchor_field;
  }

  void execute(const Instruction& instruction) {
    const Address base = registers_.get(instruction.base);
    const Address slot = plus(base, instruction.value);
    if (instruction.operation == Operation::kCall) return forget_scratch_registers();
    if (instruction.operation == Operation::kStore) {
      store(slot, instruction.target);
      if (instruction.is_pair) store(slot.word(1), instruction.second);
    } else if (instruction.operation == Operation::kLoad) {
      set(instruction.target, load(slot));
      if (instruction.is_pair) set(instruction.second, load(slot.word(1)));
      if (instruction.target == kFp && instruction.second == kThrowingPc)
        throwing_pc_ = machine::without_signature(registers_.get(kThrowingPc));
    } else {
      set(instruction.target, result_of(instruction, [&](Register name) { return registers_.get(name); }));
      set(instruction.second, Address());
    }
    step_base(instruction, base);
  }

 private:
  static constexpr Register kThrowingPc = 3;
  static constexpr Register kFirstCalleeSaved = 19;
  // A method's entry lowers sp by the size of its locals, and then builds its frame. When we do not know how
  // far that is, the frame is built at a made-up address, where only the model's own stores can be loaded.
  static constexpr Address kMadeUp{uintptr_t{1} << 62};
  static constexpr int64_t kMadeUpBytes = 1 << 20;

  Address lr() const { return machine::without_signature(registers_.get(kLr)); }

  // C1 calls one stub by putting an earlier address to return to in lr, and jumping.
  Instruction unless_it_returns(const Instruction& jump, Address pc) {
    const Address at = pc - ((jump.base == kNoRegister ? 1 : 3) * Instruction::length);
    const Instruction before = instruction_at(read_, at);
    const bool calls =
        before.operation == Operation::kConstant && before.target == kLr && Address(before.value) < at;
    return calls ? Instruction{.operation = Operation::kJump, .target = kLr, .value = before.value} : jump;
  }

  // Such a jump goes a computed way from an address nearby, into the code that follows it.
  bool enters_unrolled_loop(const Instruction& jump, Address pc) {
    constexpr int kMostBefore = 4;
    constexpr machine::a64::Pattern kNearbyAddress = {0x9f000000, 0x10000000};  // adr
    for (int before = 1; before <= kMostBefore; ++before) {
      const auto word = read_.template get<uint32_t>(pc - (before * Instruction::length));
      if (kNearbyAddress.matches(word) && machine::a64::field(word, 0, 5) == jump.base) return true;
    }
    return false;
  }

  void set(Register name, Address value) {
    if (name == kSp && !value) value = made_up_ = made_up_ + kMadeUpBytes;
    registers_.set(name, value);
  }

  void store(Address slot, Register from) {
    if (stack_.contains(slot) || (slot > kMadeUp && slot < made_up_ + kMadeUpBytes && made_up_ != kMadeUp))
      stack_.store(slot, registers_.get(from));
  }

  void step_base(const Instruction& access, Address base) {
    if (access.step != 0) return set(access.base, plus(base, access.step));
    if (access.operation != Operation::kOther || access.index == kNoRegister) return;
    const Address index = registers_.get(access.index);
    set(access.base, index ? plus(base, static_cast<int64_t>(index.value())) : Address());
  }

  void forget_scratch_registers() {
    throwing_pc_ = {};
    for (Register name = 0; name < kFirstCalleeSaved; ++name) registers_.set(name, Address());
    registers_.set(kLr, Address());
  }

  Reader<Memory>& read_;
  ModelStack<48> stack_;  // A stub that saves every register stores 32.
  Registers registers_;
  Address made_up_ = kMadeUp;
  Register jump_register_ = kNoRegister;
  Address throwing_pc_;
};

}  // namespace belay::hotspot::cpu
