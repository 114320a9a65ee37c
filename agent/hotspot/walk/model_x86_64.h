#pragma once

// What instructions do to the registers and the stack, for a Lookahead. Signal-safe. Include cpu.h for this.

#include <cstdint>

#include "agent/hotspot/reader.h"
#include "agent/hotspot/walk/frames_x86_64.h"
#include "agent/hotspot/walk/instruction_x86_64.h"
#include "agent/hotspot/walk/model_stack.h"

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

  // Zero is unknown.
  Address sp() const { return registers_.sp(); }
  Address fp() const { return registers_.fp(); }
  Address load(Address slot) { return stack_.load(read_, slot); }

  // Where a return from here would lead.
  Cursor after_return() { return {load(sp()), sp().word(1), fp()}; }

  Address jump_target() const { return registers_.get(jump_register_); }
  // An adapter enters the interpreter through rcx, with the caller's own sp in r13.
  bool enters_interpreter() const { return jump_register_ == kRcx; }
  Address sender_sp(const Layout& /*layout*/) const { return registers_.get(kR13); }
  // Exception code pops the return address into rdx, and jumps to the caller's handler.
  Address throwing_pc() const { return throwing_pc_; }
  Address handler_argument() const { return registers_.get(kRdx); }  // That address, once at the handler.

 protected:
  bool failed() const { return read_.failed() || stack_.overflowed(); }
  Instruction fetch(Address pc) { return decode(read_.u64(pc), read_.u64(pc + kWordSize)); }
  static Address destination(const Instruction& jump, Address next) { return next + jump.value; }
  void note_jump_out(const Instruction& jump, AddressRange /*code*/) {
    if (jump.operation == Operation::kJumpRegister) jump_register_ = jump.target;
  }

  static bool is_asked_stop(const Instruction& instruction, const LookaheadRules& rules) {
    if (instruction.operation == Operation::kLeave) return rules.stop_at_leave;
    return instruction.operation == Operation::kStore && instruction.target == kRsp &&
           instruction.base == kR15 && instruction.value == rules.anchor_field;
  }

  void execute(const Instruction& instruction) {
    const Address target = registers_.get(instruction.target);
    const Address operand = plus(registers_.get(instruction.base), instruction.value);
    switch (instruction.operation) {
      case Operation::kSet:
        return registers_.set(instruction.target, operand);
      case Operation::kAnd:
        return registers_.set(instruction.target, Address(target.value() & int64_t{instruction.value}));
      case Operation::kLoad:
        return registers_.set(instruction.target, load(operand));
      case Operation::kStore:
        return store(operand, target);
      case Operation::kPush:
        registers_.set(kRsp, plus(sp(), -kWordSize));
        return store(sp(), target);
      case Operation::kPop:
        return pop(instruction.target);
      case Operation::kLeave:
        registers_.set(kRsp, fp());
        return pop(kRbp);
      case Operation::kCall:
        return forget_scratch_registers();
      default:
        return;
    }
  }

 private:
  static constexpr uint32_t kCalleeSaved = 0xF038;  // rbx, rsp, rbp, and r12 to r15.

  void pop(Register target) {
    const Address value = load(sp());
    registers_.set(kRsp, plus(sp(), kWordSize));
    registers_.set(target, value);
    if (target == kRdx) throwing_pc_ = value;
  }

  void store(Address slot, Address value) {
    if (stack_.contains(slot)) stack_.store(slot, value);
  }

  void forget_scratch_registers() {
    throwing_pc_ = {};
    for (Register name = 0; name < kRegisterCount; ++name) {
      if ((kCalleeSaved >> name & 1) == 0) registers_.set(name, Address());
    }
  }

  Reader<Memory>& read_;
  ModelStack<28> stack_;  // A stub that saves every register stores 19.
  Registers registers_;
  Register jump_register_ = kNoRegister;
  Address throwing_pc_;
};

}  // namespace belay::hotspot::cpu
