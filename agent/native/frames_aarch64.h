#pragma once

// All that agent/native/ knows of the processor. Signal-safe. Include rule.h for this.

#include <array>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace belay::native {

// A guess for code without an FDE, in a function that has pushed nothing. Check what step returns.
constexpr Rule leaf_rule() { return {.cfa_base = Base::kSp}; }

namespace cpu {

inline constexpr bool kHasLinkRegister = true;

// Until a function saves its return address, that is in the link register, and it may have no frame at all.
constexpr bool can_find_return(Base base) { return base != Base::kOther; }
constexpr bool could_be_callers_sp(Address sp, const Cursor& callee) {
  return sp > callee.sp || (sp == callee.sp && callee.lr);
}
std::optional<Address> return_address(auto& memory, const Rule& rule, const Cursor& callee, Address slot) {
  const auto address =
      rule.return_base == Base::kUnchanged ? std::optional(callee.lr) : memory.template load<Address>(slot);
  return address ? std::optional(machine::without_signature(*address)) : std::nullopt;
}

// The kernel's trampoline has no FDE, or in old kernels one that skips the interrupted function. So it is
// known by its code, `mov x8, SYS_rt_sigreturn; svc 0`, where a handler returns to or either is about to run.
Result<bool, Failure> is_signal_return(auto& memory, Address pc) {
  constexpr uint32_t kChooseCall = 0xd2800008 | SYS_rt_sigreturn << 5;
  Address at((pc.value() + 1) / machine::kInstructionBytes * machine::kInstructionBytes);
  const auto here = memory.template load<uint32_t>(at);
  if (!here) return Failure::kUnreadable;
  if (here != kChooseCall && here != machine::kSystemCall) return false;
  const bool is_first = here == kChooseCall;
  const auto other = memory.template load<uint32_t>(is_first ? at + sizeof *here : at - sizeof *here);
  if (!other) return Failure::kUnreadable;
  return other == (is_first ? machine::kSystemCall : kChooseCall);
}

// kNoFde unless the code itself gives the rule.
Result<Rule, Failure> rule_by_code(auto& memory, Address pc) {
  constexpr int kSaved = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext);
  const auto found = is_signal_return(memory, pc);
  if (!found || !*found) return found ? Failure::kNoFde : found.error();
  return Rule{.cfa_offset = kSaved + offsetof(mcontext_t, sp),
              .fp_offset = kSaved + offsetof(mcontext_t, regs[machine::kFpRegister]),
              .return_offset = kSaved + offsetof(mcontext_t, pc),
              .cfa_is_loaded = true,
              .cfa_base = Base::kSp,
              .fp_base = Base::kSp,
              .return_base = Base::kSp,
              .signal_frame = true};
}

// Adds what else a signal frame has of the interrupted function. The link register follows its fp.
Result<Cursor, Failure> with_interrupted_registers(auto& memory, Cursor caller, Address fp_slot) {
  const auto lr = memory.template load<Address>(fp_slot.word(1));
  if (!lr) return Failure::kUnreadable;
  caller.lr = *lr;
  return caller;
}

// DWARF's register numbers.
inline constexpr uint64_t kFpRegister = 29;
inline constexpr uint64_t kSpRegister = 31;
inline constexpr uint64_t kReturnRegister = 30;

// Signal delivery leaves this many bytes below the stack pointer alone.
inline constexpr int kRedZone = 0;

// The C runtime's _start makes its one call within this many bytes.
inline constexpr int kEntryCodeSize = 64;

// A PLT has no FDE, and so no expression.
inline constexpr std::array<uint8_t, 1> kPltExpression = {0};
inline constexpr size_t kPltThresholdIndex = 1;
constexpr std::optional<int> plt_pushed_bytes(Address /*pc*/, uint8_t /*threshold*/) { return std::nullopt; }

}  // namespace cpu
}  // namespace belay::native
