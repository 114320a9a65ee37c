#pragma once

// HotSpot describes a frame only at its calls. To unwind from any other instruction, such as one in a
// prologue, an adapter or a stub, this follows the code forwards on a model of the stack until it leaves or
// settles. The stack's height at an instruction is the same by every path, so any path will do. Signal-safe.

#include <cstdint>
#include <optional>

#include "agent/hotspot/walk/cpu.h"

namespace belay::hotspot::cpu {

// Its Model is left as it is where the following stopped.
template <MemoryPolicy Memory>
class Lookahead : public Model<Memory> {
 public:
  using Model<Memory>::Model;

  // settles(return address) says whether the frame is known to be whole at that call.
  template <typename Settles>
  Exit follow(Address pc, const LookaheadRules& rules, Settles settles) {
    int quiet = 0;
    for (int count = 0; count < rules.most_instructions && !this->failed(); ++count) {
      const Instruction instruction = this->fetch(pc);
      pc = pc + instruction.length;
      if (instruction.operation == Operation::kCall && settles(pc)) return Exit::kSettled;
      if (this->is_asked_stop(instruction, rules)) return Exit::kSettled;
      if (const auto exit = transfer(instruction, rules, count, pc)) return *exit;

      const Address sp = this->sp();
      this->execute(instruction);
      const bool ignores_stack = !instruction.addresses_stack && this->sp() == sp;
      quiet = ignores_stack && pc >= rules.quiet_from ? quiet + 1 : 0;
      if (quiet > rules.quiet_instructions) return Exit::kSettled;
    }
    return Exit::kDeadEnd;
  }

 private:
  std::optional<Exit> transfer(const Instruction& instruction, const LookaheadRules& rules, int count,
                               Address& pc) {
    switch (instruction.operation) {
      case Operation::kBranch: {
        const Address target = this->destination(instruction, pc);
        if (rules.code.contains(target) && takes_branch(rules.route, target > pc, count)) pc = target;
        return std::nullopt;
      }
      case Operation::kJump:
        pc = this->destination(instruction, pc);
        return rules.code.contains(pc) ? std::nullopt : std::optional(Exit::kTailJump);
      case Operation::kJumpRegister:
        this->note_jump_out(instruction, rules.code);
        return Exit::kJumpRegister;
      case Operation::kJumpMemory:
        this->note_jump_out(instruction, rules.code);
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

  static bool takes_branch(Route route, bool forward, int count) {
    constexpr uint32_t kScatter = 0x9E3779B9;
    if (route == Route::kMixed) return (static_cast<uint32_t>(count * count) * kScatter) >> 31 != 0;
    return route == Route::kForward && forward;
  }
};

}  // namespace belay::hotspot::cpu
