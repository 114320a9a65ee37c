#pragma once

// All that safety/ knows of the processor. Signal-safe.

#include <ucontext.h>

#include <cstddef>
#include <cstdint>

#include "safety/address.h"

// Lists the instruction at label 1 in the fault table, to resume at label 2 with the carry flag set.
// The "?" puts the entry in the instruction's own section group, so the linker drops both or neither.
#define BELAY_GUARDED(instruction)          \
  "clc\n"                                   \
  "1: " instruction                         \
  "\n"                                      \
  "2:\n"                                    \
  ".pushsection belay_fault_table,\"a?\"\n" \
  ".balign 4\n"                             \
  ".long 1b - ., 2b - .\n"                  \
  ".popsection"

namespace belay::machine {

template <typename Integer>
[[gnu::always_inline]] inline bool guarded_load(Address from, Integer& value) {
  bool failed = false;
  asm volatile(BELAY_GUARDED("mov (%2), %0") : "=r"(value), "=@ccc"(failed) : "r"(from.value()));
  return !failed;
}

[[gnu::always_inline]] inline bool guarded_copy(Address from, void* to, size_t size) {
  bool failed = false;
  uintptr_t source = from.value();
  asm volatile(BELAY_GUARDED("rep movsb") : "+D"(to), "+S"(source), "+c"(size), "=@ccc"(failed) : : "memory");
  return !failed;
}

// Unique among live threads, and readable without thread-local storage or a system call.
inline uintptr_t thread_token() {
  uintptr_t token = 0;
  asm("mov %%fs:0, %0" : "=r"(token));
  return token;
}

inline Address pc_of(const ucontext_t& context) { return Address(context.uc_mcontext.gregs[REG_RIP]); }
inline Address sp_of(const ucontext_t& context) { return Address(context.uc_mcontext.gregs[REG_RSP]); }
inline Address fp_of(const ucontext_t& context) { return Address(context.uc_mcontext.gregs[REG_RBP]); }

// Where the interrupted function will return to, if it has made no frame.
inline Address leaf_return_address(const ucontext_t& context) {
  return Address(*reinterpret_cast<const uintptr_t*>(sp_of(context).value()));
}

inline void fail_guarded_instruction(ucontext_t& context, Address resume) {
  constexpr greg_t kCarryFlag = 1;
  context.uc_mcontext.gregs[REG_RIP] = static_cast<greg_t>(resume.value());
  context.uc_mcontext.gregs[REG_EFL] |= kCarryFlag;
}

// Calls work(argument) and returns true. While it runs, *recovery_sp is what abandon_call needs.
extern "C" bool belay_recoverable_call(void (*work)(void*), void* argument, void* recovery_sp);

// Makes the interrupted thread return false from its belay_recoverable_call.
void abandon_call(ucontext_t& context, Address recovery_sp);
// The same for the calling thread.
extern "C" void belay_abandon_call_now(uintptr_t recovery_sp);

// Calls work(argument) with the stack pointer at `top`, which is aligned to 16 bytes.
extern "C" void belay_call_on_stack(void (*work)(void*), void* argument, void* top);

}  // namespace belay::machine
