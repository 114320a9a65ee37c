#pragma once

// Single steps, and another unwinder to compare with.

#include <unwind.h>

#include "safety/platform/instructions_aarch64.h"

namespace belay::native {

inline constexpr bool kPltHasFde = false;
inline constexpr bool kFollowsLazyBinding = true;

// A function that has pushed nothing.
inline std::pair<Cursor, Cursor> leaf_and_caller(Address sp, Address returns_to) {
  return {{Address(1), sp, Address(7), returns_to}, {returns_to, sp, Address(7)}};
}

// By libgcc, since libunwind before 1.7 cannot read signed return addresses. `context` must be that of the
// running handler.
inline Frames reference_walk(const ucontext_t& context) {
  Frames frames;
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* argument) {
        int interrupted = 0;
        const uintptr_t pc = _Unwind_GetIPInfo(frame, &interrupted);
        Frames& found = *static_cast<Frames*>(argument);
        if (pc != 0 && (interrupted != 0 || !found.empty()))
          found.emplace_back(
              pc, interrupted != 0 ? _Unwind_GetGR(frame, cpu::kSpRegister) : _Unwind_GetCFA(frame));
        return _URC_NO_REASON;
      },
      &frames);
  EXPECT_EQ(frames.at(0).first, context.uc_mcontext.pc);
  return frames;
}

inline bool confuses_reference(Address /*pc*/) { return false; }

// Only a debugger can have the processor step. So each instruction is either emulated, or run from a copy
// that has breakpoints after it.
class Stepper {
 public:
  explicit Stepper(const Visitor& visit) : visit_(visit) {
    mprotect(copy_, GuardedPage::kSize, PROT_READ | PROT_WRITE | PROT_EXEC);
    copy_[1] = copy_[2] = kBreakpoint;
  }

  void on_breakpoint(ucontext_t& context) {
    mcontext_t& registers = context.uc_mcontext;
    if (end_ == 0) {
      next_ = registers.pc + machine::a64::kBytes;
      end_ = next_ + machine::a64::kBytes;
    }
    registers.pc = Address(registers.pc) == Address::of(copy_ + 2) ? taken_ : next_;
    while (registers.pc != end_) {
      visit_(context);
      const uint32_t instruction = *reinterpret_cast<const uint32_t*>(registers.pc);
      next_ = registers.pc + machine::a64::kBytes;
      if (!emulate(instruction, registers)) return run_copy(instruction, registers);
      registers.pc = next_;
    }
  }

 private:
  static constexpr uint32_t kBreakpoint = 0xd4200000;

  bool emulate(uint32_t instruction, mcontext_t& registers) {
    using namespace machine::a64;
    const uint64_t after = next_;
    if (kJump.matches(instruction) || kCall.matches(instruction)) {
      next_ = registers.pc + (signed_field(instruction, 0, 26) * kBytes);
    } else if (kJumpToRegister.matches(instruction) || kCallToRegister.matches(instruction)) {
      next_ = registers.regs[field(instruction, 5, 5)];
    } else if (kComputeAddress.matches(instruction)) {
      registers.regs[field(instruction, 0, 5)] = computed_address(instruction, registers.pc);
    } else {
      return false;
    }
    if (kCall.matches(instruction) || kCallToRegister.matches(instruction))
      registers.regs[machine::kLinkRegister] = after;
    return true;
  }

  void run_copy(uint32_t instruction, mcontext_t& registers) {
    using namespace machine::a64;
    constexpr Pattern kStoreExclusive = {0x3fe00000, 0x08000000};
    constexpr uint32_t kMakesItPlain = 0x009f8000;
    if (const int width = conditional_width(instruction)) {
      taken_ = registers.pc + *branch_distance(instruction);
      instruction = (instruction & ~(((1U << width) - 1) << 5)) | 2 << 5;
    } else if (kStoreExclusive.matches(instruction)) {  // After a signal it would always fail.
      registers.regs[field(instruction, 16, 5)] = 0;
      instruction |= kMakesItPlain;
    }
    copy_[0] = instruction;
    __builtin___clear_cache(reinterpret_cast<char*>(copy_), reinterpret_cast<char*>(copy_ + 3));
    registers.pc = Address::of(copy_).value();
  }

  const Visitor& visit_;
  GuardedPage page_;
  uint32_t* copy_ = reinterpret_cast<uint32_t*>(page_.bytes().data());
  uint64_t next_ = 0;
  uint64_t taken_ = 0;
  uint64_t end_ = 0;
};

extern "C" void call_after_breakpoint(void (*work)());
asm(R"(
  .pushsection .text
  .balign 4
call_after_breakpoint:
  .cfi_startproc
  stp x29, x30, [sp, -16]!
  .cfi_adjust_cfa_offset 16; .cfi_rel_offset x29, 0; .cfi_rel_offset x30, 8
  brk 0
  blr x0
  ldp x29, x30, [sp], 16
  ret
  .cfi_endproc
  .popsection
)");

inline void single_step(void (*work)(), const Visitor& visit) {
  Stepper stepper(visit);
  const ScopedHandler<SIGTRAP> handler([&](ucontext_t& context) { stepper.on_breakpoint(context); });
  call_after_breakpoint(work);
}

}  // namespace belay::native
