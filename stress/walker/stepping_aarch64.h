#pragma once

// Only a debugger can make an arm64 processor step. So each instruction runs from a copy that a breakpoint
// follows, except those that use the pc, which are carried out here. One thread steps at a time.

#include <sys/mman.h>
#include <ucontext.h>

#include <array>
#include <cstdlib>
#include <cstring>

#include "safety/platform/instructions_aarch64.h"
#include "safety/platform/machine.h"

namespace belay::machine {

class Stepper {
 public:
  bool stop(mcontext_t& registers) {
    const uint64_t offset = registers.pc - reinterpret_cast<uintptr_t>(copies_);
    if (offset >= kCopies * sizeof(Copy)) return false;
    const size_t index = offset % sizeof(Copy) / a64::kBytes;
    registers.pc = places_[index];
    if (index != 0 && exclusive_load_ != kZero) exclusive_value_ = registers.regs[exclusive_load_];
    return true;
  }

  void start(mcontext_t& registers) {
    const uint64_t pc = registers.pc;
    uint32_t word = *reinterpret_cast<const uint32_t*>(pc);
    places_ = {pc, pc + a64::kBytes, pc + a64::branch_distance(word).value_or(0)};
    exclusive_load_ = kExclusiveLoad.matches(word) ? a64::field(word, 0, 5) : kZero;
    if (const int width = a64::conditional_width(word)) {
      word = (word & ~(((1U << width) - 1) << 5)) | 2 << 5;  // To the second breakpoint.
    } else if (carry_out(word, registers)) {
      word = a64::kNop;
    }
    registers.pc = reinterpret_cast<uintptr_t>(copy_of(word));
  }

 private:
  using Copy = std::array<uint32_t, 4>;
  static constexpr size_t kCopies = 1 << 18;
  static constexpr uint32_t kZero = 31;
  static constexpr uint32_t kBreakpoint = 0xd4200000;
  static constexpr a64::Pattern kLoadLiteral = {0x3b000000, 0x18000000};
  static constexpr a64::Pattern kExclusiveLoad = {0xbfe00000, 0x88400000};  // Of four or eight bytes.
  static constexpr a64::Pattern kExclusiveStore = {0xbfe00000, 0x88000000};

  const Copy* copy_of(uint32_t word) {
    if (copies_ == nullptr) {
      copies_ = static_cast<Copy*>(mmap(nullptr, kCopies * sizeof(Copy), PROT_READ | PROT_WRITE | PROT_EXEC,
                                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    }
    size_t index = (word * 0x9E3779B9U) >> 14;
    while (copies_[index][1] != 0 && copies_[index][0] != word) index = (index + 1) % kCopies;
    Copy* copy = &copies_[index];
    if ((*copy)[1] == 0) {
      *copy = {word, kBreakpoint, kBreakpoint};
      __builtin___clear_cache(reinterpret_cast<char*>(copy), reinterpret_cast<char*>(copy + 1));
    }
    return copy;
  }

  bool carry_out(uint32_t word, mcontext_t& registers) {
    const uint64_t pc = registers.pc;
    const auto operand = [&](int lowest) -> uint64_t {
      const uint32_t name = a64::field(word, lowest, 5);
      return name == kZero ? 0 : registers.regs[name];
    };
    const bool direct = a64::kJump.matches(word) || a64::kCall.matches(word);
    if (direct || a64::kJumpToRegister.matches(word) || a64::kCallToRegister.matches(word)) {
      // A return that also checks a signature names no register.
      const uint64_t pointer = a64::field(word, 5, 5) == kZero ? registers.regs[kLinkRegister] : operand(5);
      places_[1] = direct ? pc + (a64::signed_field(word, 0, 26) * a64::kBytes)
                          : without_signature(Address(pointer)).value();
      if (a64::kCall.matches(word) || a64::kCallToRegister.matches(word))
        registers.regs[kLinkRegister] = pc + a64::kBytes;
    } else if (a64::kComputeAddress.matches(word)) {
      registers.regs[a64::field(word, 0, 5)] = a64::computed_address(word, pc);
    } else if (kLoadLiteral.matches(word)) {
      load_literal(word, registers);
    } else if (kExclusiveStore.matches(word)) {
      // A trap ends exclusive access, so the store itself would fail for ever.
      const uint64_t address = a64::field(word, 5, 5) == a64::kSp ? registers.sp : operand(5);
      const bool stored = a64::field(word, 30, 1) != 0 ? exchange<uint64_t>(address, operand(0))
                                                       : exchange<uint32_t>(address, operand(0));
      registers.regs[a64::field(word, 16, 5)] = stored ? 0 : 1;
    } else {
      return false;
    }
    places_[0] = places_[1];
    return true;
  }

  static void load_literal(uint32_t word, mcontext_t& registers) {
    const auto* from = reinterpret_cast<const void*>(registers.pc + (a64::signed_field(word, 5, 19) * 4));
    const uint32_t size = a64::field(word, 30, 2);
    const uint32_t name = a64::field(word, 0, 5);
    if (a64::field(word, 26, 1) != 0) {
      auto& vector = reinterpret_cast<fpsimd_context*>(registers.__reserved)->vregs[name];
      vector = 0;
      std::memcpy(&vector, from, 4 << size);
    } else if (size < 2) {
      registers.regs[name] = 0;
      std::memcpy(&registers.regs[name], from, 4 << size);
    } else {
      std::abort();  // The JVM has no use for the rest.
    }
  }

  template <typename Integer>
  bool exchange(uint64_t address, uint64_t value) const {
    return __sync_bool_compare_and_swap(reinterpret_cast<Integer*>(address), Integer(exclusive_value_),
                                        Integer(value));
  }

  Copy* copies_ = nullptr;
  std::array<uint64_t, 3> places_{};  // What each word of the running copy stands for.
  uint32_t exclusive_load_ = kZero;
  uint64_t exclusive_value_ = 0;
};

inline Stepper stepper;

// Puts a thread that a signal found in a copy where it truly is. True if it must be stepped anew.
inline bool stop_stepping(ucontext_t& context) { return stepper.stop(context.uc_mcontext); }

// With this on, the interrupted thread gets a SIGTRAP after its next instruction.
inline void set_stepping(ucontext_t& context, bool on) {
  if (on) stepper.start(context.uc_mcontext);
}

}  // namespace belay::machine
