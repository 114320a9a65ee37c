#pragma once

// HotSpot describes a frame only at its calls. To unwind from any other instruction, such as one in a
// prologue, an adapter or a stub, this follows the code forwards on a model of the stack until it leaves or
// settles. The stack's height at an instruction is the same by every path, so any path will do. Signal-safe.
// Include cpu.h for this.

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "agent/hotspot/reader.h"
#include "agent/hotspot/walk/frames_x86_64.h"
#include "agent/hotspot/walk/instruction_x86_64.h"

namespace belay::hotspot::cpu {

// Longer than any run without a use of the stack in a prologue or an epilogue, and than most that an
// intrinsic makes between a push and its pop.
inline constexpr int kQuietInMethod = 48;
inline constexpr int kQuietInInterpreter = 32;

template <MemoryPolicy Memory>
class Lookahead {
 public:
  Lookahead(Reader<Memory>& read, AddressRange stack, const Registers& registers)
      : read_(read), stack_(stack), registers_(registers) {}

  // settles(return address) says whether the frame is known to be whole at that call.
  template <typename Settles>
  Exit follow(Address pc, const LookaheadRules& rules, Settles settles) {
    int quiet = 0;
    for (int count = 0; count < rules.most_instructions && !read_.failed(); ++count) {
      const Instruction instruction = decode(read_.u64(pc), read_.u64(pc + kWordSize));
      pc = pc + instruction.length;
      if (instruction.operation == Operation::kCall && settles(pc)) return Exit::kSettled;
      if (is_asked_stop(instruction, rules)) return Exit::kSettled;
      if (const auto exit = transfer(instruction, rules, count, pc)) return *exit;

      const Address sp = registers_.sp();
      execute(instruction);
      if (stores_ > kMostStores) break;
      const bool ignores_stack = !instruction.addresses_stack && registers_.sp() == sp;
      quiet = ignores_stack && pc >= rules.quiet_from ? quiet + 1 : 0;
      if (quiet > rules.quiet_instructions) return Exit::kSettled;
    }
    return Exit::kDeadEnd;
  }

  // The model's state where it stopped. Zero is unknown.
  Address sp() const { return registers_.sp(); }
  Address fp() const { return registers_.fp(); }
  Address load(Address slot) {
    for (size_t i = std::min(stores_, kMostStores); i-- > 0;) {
      if (written_[i].slot == slot.value()) return Address(written_[i].value);
    }
    return stack_.contains(slot) && slot.word_aligned() ? read_.word(slot) : Address();
  }

  // Where a return from there would lead.
  Cursor after_return() { return {load(sp()), sp().word(1), fp()}; }

  Address jump_target() const { return registers_.get(jump_register_); }
  // An adapter enters the interpreter through rcx, with the caller's own sp in r13.
  bool enters_interpreter() const { return jump_register_ == kRcx; }
  Address sender_sp() const { return registers_.get(kR13); }
  // Exception code pops the return address into rdx, and jumps to the caller's handler.
  Address throwing_pc() const { return throwing_pc_; }

 private:
  static constexpr size_t kMostStores = 32;
  static constexpr uint32_t kCalleeSaved = 0xF038;  // rbx, rsp, rbp, and r12 to r15.

  struct Store {
    uintptr_t slot;
    uintptr_t value;
  };

  std::optional<Exit> transfer(const Instruction& instruction, const LookaheadRules& rules, int count,
                               Address& pc) {
    const Address target = pc + instruction.value;
    switch (instruction.operation) {
      case Operation::kBranch:
        if (rules.code.contains(target) && takes_branch(rules.route, instruction, count)) pc = target;
        return std::nullopt;
      case Operation::kJump:
        pc = target;
        return rules.code.contains(target) ? std::nullopt : std::optional(Exit::kTailJump);
      case Operation::kJumpRegister:
        jump_register_ = instruction.target;
        return Exit::kJumpRegister;
      case Operation::kJumpMemory:
        return Exit::kJumpMemory;
      case Operation::kJumpTable:
        return Exit::kJumpTable;
      case Operation::kReturn:
        return Exit::kReturn;
      case Operation::kTrap:
        return Exit::kDeadEnd;
      default:
        return rules.code.contains(pc) ? std::nullopt : std::optional(Exit::kDeadEnd);
    }
  }

  static bool is_asked_stop(const Instruction& instruction, const LookaheadRules& rules) {
    if (instruction.operation == Operation::kLeave) return rules.stop_at_leave;
    return instruction.operation == Operation::kStore && instruction.target == kRsp &&
           instruction.base == kR15 && instruction.value == rules.anchor_field;
  }

  static bool takes_branch(Route route, const Instruction& branch, int count) {
    constexpr uint32_t kScatter = 0x9E3779B9;
    if (route == Route::kMixed) return (static_cast<uint32_t>(count * count) * kScatter) >> 31 != 0;
    return route == Route::kForward && branch.value > 0;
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

  static Address plus(Address known, int64_t bytes) { return known ? known + bytes : known; }

  void pop(Register target) {
    const Address value = load(sp());
    registers_.set(kRsp, plus(sp(), kWordSize));
    registers_.set(target, value);
    if (target == kRdx) throwing_pc_ = value;
  }

  void store(Address slot, Address value) {
    if (!stack_.contains(slot)) return;
    size_t index = 0;
    while (index < stores_ && written_[index].slot != slot.value()) ++index;
    if (index < kMostStores) written_[index] = {slot.value(), value.value()};
    stores_ = std::max(stores_, index + 1);
  }

  void forget_scratch_registers() {
    throwing_pc_ = {};
    for (Register name = 0; name < kRegisterCount; ++name) {
      if ((kCalleeSaved >> name & 1) == 0) registers_.set(name, Address());
    }
  }

  Reader<Memory>& read_;
  AddressRange stack_;
  Registers registers_;
  Register jump_register_ = kNoRegister;
  Address throwing_pc_;
  size_t stores_ = 0;
  std::array<Store, kMostStores> written_;
};

}  // namespace belay::hotspot::cpu
