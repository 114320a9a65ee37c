#pragma once

// Decodes what an instruction does to the general registers, the stack and control. Signal-safe.

#include <cstddef>
#include <cstdint>

#include "safety/address.h"

namespace belay::hotspot::cpu {

using Register = uint8_t;
inline constexpr Register kThread = 28;
inline constexpr Register kFp = 29;
inline constexpr Register kLr = 30;
inline constexpr Register kSp = 31;
inline constexpr size_t kRegisterCount = 32;
inline constexpr Register kNoRegister = kRegisterCount;  // The zero register too.

enum class Operation : uint8_t {
  kOther,     // target and second get values that we do not follow.
  kConstant,  // target = value
  kInsert,    // The sixteen bits of target from `shift` up = value
  kSet,       // target = base + value
  kAdd,       // target = base + index * value
  kAnd,       // target = base & value
  kLoad,      // target, second = [base + value]
  kStore,     // [base + value] = target, second
  kCall,      // This and all that follow end a straight run of code.
  kReturn,
  kBranch,        // Perhaps, to value.
  kJump,          // To value. A far one, like a far call, has just built its destination in `base`.
  kJumpRegister,  // To base.
  kJumpMemory,    // To base, just loaded from a field.
  kJumpTable,     // To base, just loaded with an index.
  kTrap,          // Or a word that is no instruction.
};

struct Instruction {
  static constexpr int length = 4;  // NOLINT(readability-identifier-naming): it varies on other processors.

  Operation operation = Operation::kOther;
  Register target = kNoRegister;
  Register second = kNoRegister;
  Register base = kNoRegister;
  Register index = kNoRegister;  // In an access to memory, base moves on by this afterwards,
  int16_t step = 0;              // and by this.
  uint8_t shift = 0;
  bool is_pair = false;
  bool addresses_stack = false;  // sp is an operand.
  int64_t value = 0;
};

// The word before tells one kind of jump through a register from another.
Instruction decode(uint32_t word, uint32_t word_before, Address pc);

}  // namespace belay::hotspot::cpu
