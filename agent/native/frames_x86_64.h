#pragma once

// All that agent/native/ knows of the processor. Signal-safe. Include rule.h for this.

#include <ucontext.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "safety/platform/libc.h"

namespace belay::native {

// A guess for code without an FDE, in a function that has pushed nothing. Check what step returns.
constexpr Rule leaf_rule() {
  return {
      .cfa_offset = kWordSize, .return_offset = -kWordSize, .cfa_base = Base::kSp, .return_base = Base::kCfa};
}

namespace cpu {

inline constexpr bool kHasLinkRegister = false;

// A call pushes its return address, which is therefore never left in a register.
constexpr bool can_find_return(Base base) { return base != Base::kOther && base != Base::kUnchanged; }
constexpr bool could_be_callers_sp(Address sp, const Cursor& callee) { return sp > callee.sp; }
std::optional<Address> return_address(auto& memory, const Rule& /*rule*/, const Cursor& /*callee*/,
                                      Address slot) {
  return memory.template load<Address>(slot);
}

// kNoFde unless the code itself gives the rule. The signal trampoline is the C library's, and may have no
// FDE. It is `nop; mov $SYS_rt_sigreturn, %rax; syscall`, where a handler returns past the nop.
Result<Rule, Failure> rule_by_code(auto& memory, Address pc) {
  if (!libc::lacks_unwind_tables(pc)) return Failure::kNoFde;
  constexpr uint64_t kChooseAndCall = 0x0f'0000000f'c0c748;  // All but the last byte.
  const auto saved = [](int index) {
    return static_cast<int16_t>(offsetof(ucontext_t, uc_mcontext) + (index * sizeof(greg_t)));
  };
  for (const int to_start : {1, 0, -7}) {
    if (memory.template load<uint64_t>(pc + to_start) != kChooseAndCall) continue;
    return Rule{.cfa_offset = saved(REG_RSP),
                .fp_offset = saved(REG_RBP),
                .return_offset = saved(REG_RIP),
                .cfa_is_loaded = true,
                .cfa_base = Base::kSp,
                .fp_base = Base::kSp,
                .return_base = Base::kSp,
                .signal_frame = true};
  }
  return Failure::kNoFde;
}
Result<Cursor, Failure> with_interrupted_registers(auto& /*memory*/, Cursor caller, Address /*fp_slot*/) {
  return caller;
}

// DWARF's register numbers.
inline constexpr uint64_t kFpRegister = 6;
inline constexpr uint64_t kSpRegister = 7;
inline constexpr uint64_t kReturnRegister = 16;

// Signal delivery leaves this many bytes below the stack pointer alone.
inline constexpr int kRedZone = 128;

// The C runtime's _start makes its one call within this many bytes.
inline constexpr int kEntryCodeSize = 42;

// Linkers describe a whole PLT as "rsp + 8 + ((rip & 15) >= N ? 8 : 0)", where each entry has pushed a word
// by its byte N. These bytes follow the "rsp + 8", with N as a DW_OP_lit at kPltThresholdIndex.
inline constexpr std::array<uint8_t, 9> kPltExpression = {0x80, 0x00, 0x3f, 0x1a, 0x30,
                                                          0x2a, 0x33, 0x24, 0x22};
inline constexpr size_t kPltThresholdIndex = 4;
constexpr int plt_pushed_bytes(Address pc, uint8_t threshold) {
  return pc.value() % 16 >= threshold ? kWordSize : 0;
}

}  // namespace cpu
}  // namespace belay::native
