#pragma once

// Steps from a native frame to its caller, by .eh_frame or else .debug_frame. Signal-safe.

#include "agent/native/cfi_program.h"
#include "agent/native/debug_frame.h"
#include "agent/native/eh_frame.h"
#include "agent/native/modules.h"
#include "agent/native/rule.h"  // IWYU pragma: export
#include "safety/result.h"
#include "safety/safe_access.h"

namespace belay::native {

template <MemoryPolicy Memory>
[[gnu::noinline]] Result<Fde, Failure> find_fde(Memory& memory, const Image& module, Address pc) {
  const auto fde = find_fde(memory, module.eh_frame_hdr, pc);
  if (fde || fde.error() != Failure::kNoFde || module.debug_frame == nullptr) return fde;
  return module.debug_frame->find_fde(memory, module.load_bias, pc);
}

// `pc` is inside the running instruction: for a return address, pass one less. The answer depends only on the
// module and `pc`, so it can be cached; so can any failure but kUnreadable and kNoFde.
template <MemoryPolicy Memory>
Result<Rule, Failure> find_rule(Memory& memory, const Image& module, Address pc) {
  if (const auto rule = cpu::rule_by_code(memory, pc); rule || rule.error() != Failure::kNoFde) return rule;
  const auto fde = find_fde(memory, module, pc);
  if (fde) return CfiProgram<Memory>(memory, *fde, pc).run();
  // Programs linked against an old glibc, as JDK launchers are, have no FDE for _start.
  const bool in_entry_code = AddressRange{module.entry, module.entry + cpu::kEntryCodeSize}.contains(pc);
  if (fde.error() == Failure::kNoFde && in_entry_code) return Rule{.return_base = Base::kUndefined};
  return fde.error();
}

// The caller's registers. Its sp is not below the callee's, unless the rule is a signal frame's: the handler
// may have had a stack of its own.
template <MemoryPolicy Memory>
Result<Cursor, Failure> step(Memory& memory, const Rule& rule, const Cursor& callee) {
  if (rule.root()) return Failure::kNoCaller;
  if (!callee.fp && (rule.cfa_base == Base::kFp || rule.return_base == Base::kFp)) return Failure::kUnknownFp;

  Address cfa = (rule.cfa_base == Base::kFp ? callee.fp : callee.sp) + rule.cfa_offset;
  if (rule.cfa_is_loaded) {
    const auto loaded = memory.template load<Address>(cfa);
    if (!loaded) return Failure::kUnreadable;
    cfa = *loaded + rule.cfa_addend;
  }
  if (!rule.signal_frame && (!cpu::could_be_callers_sp(cfa, callee) || !cfa.word_aligned()))
    return Failure::kBadFrame;

  const auto slot = [&](Base base, int32_t offset) {
    if (base == Base::kCfa) return cfa + offset;
    return (base == Base::kFp ? callee.fp : callee.sp) + offset;
  };
  const auto pc = cpu::return_address(memory, rule, callee, slot(rule.return_base, rule.return_offset));
  if (!pc) return Failure::kUnreadable;
  if (!*pc && !rule.signal_frame) return Failure::kBadFrame;

  if (rule.fp_base == Base::kUndefined) return Cursor{*pc, cfa, Address()};
  // An epilogue's CFI goes on naming a slot that was popped. In the red zone the slot is still right, and may
  // be the only copy; below it a signal may have overwritten the slot, but the register is restored.
  const Address fp_slot = slot(rule.fp_base, rule.fp_offset);
  if (rule.fp_base == Base::kUnchanged || fp_slot < callee.sp - cpu::kRedZone) {
    return Cursor{*pc, cfa, callee.fp};
  }
  const auto fp = memory.template load<Address>(fp_slot);
  if (!fp) return Failure::kUnreadable;
  const Cursor caller{*pc, cfa, *fp};
  return rule.signal_frame ? cpu::with_interrupted_registers(memory, caller, fp_slot) : caller;
}

}  // namespace belay::native
