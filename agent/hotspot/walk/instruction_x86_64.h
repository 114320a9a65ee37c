#pragma once

// Decodes an instruction's length, and what it does to the stack and to control. Signal-safe.

#include <cstddef>
#include <cstdint>

namespace belay::hotspot::cpu {

using Register = uint8_t;
inline constexpr Register kRcx = 1;
inline constexpr Register kRdx = 2;
inline constexpr Register kRbx = 3;
inline constexpr Register kRsp = 4;
inline constexpr Register kRbp = 5;
inline constexpr Register kRsi = 6;
inline constexpr Register kR13 = 13;
inline constexpr Register kR15 = 15;
inline constexpr size_t kRegisterCount = 16;
inline constexpr Register kNoRegister = kRegisterCount;

// An operand that is kNoRegister has a value that we do not follow.
enum class Operation : uint8_t {
  kOther,
  kSet,    // target = base + value
  kAnd,    // target &= value
  kLoad,   // target = [base + value]
  kStore,  // [base + value] = target
  kPush,   // of target
  kPop,    // into target
  kLeave,  // This and all that follow end a straight run of code.
  kCall,
  kReturn,
  kBranch,        // Perhaps, by value.
  kJump,          // By value.
  kJumpRegister,  // To target.
  kJumpMemory,
  kJumpTable,  // Through memory, with an index.
  kTrap,       // Or bytes that are no instruction.
};

struct Instruction {
  Operation operation = Operation::kOther;
  uint8_t length = 0;
  Register target = kNoRegister;
  Register base = kNoRegister;
  int32_t value = 0;
  bool addresses_stack = false;  // It has a memory operand based on rsp.
};

// The arguments are the sixteen bytes from the instruction's start.
Instruction decode(uint64_t low, uint64_t high);

}  // namespace belay::hotspot::cpu
