#pragma once

// What every folder may know of the processor. Signal-safe.

#include <elf.h>
#include <ucontext.h>

#include <cerrno>
#include <csignal>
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

inline constexpr const char* kFolderName = "amd64";  // What paths call it.
inline constexpr uint16_t kElfMachine = EM_X86_64;
inline constexpr uint32_t kChosenFunctionRelocation = R_X86_64_IRELATIVE;
constexpr bool fills_import_slot(uint64_t relocation_type) {
  return relocation_type == R_X86_64_JUMP_SLOT || relocation_type == R_X86_64_GLOB_DAT;
}

// Other processors leave the size to the kernel, so only the bounds may be used as constants.
inline int page_size() { return 4096; }
inline constexpr size_t kSmallestPageSize = 4096;
inline constexpr size_t kLargestPageSize = 4096;
inline constexpr uintptr_t kUserAddresses = uintptr_t{1} << 56;

// Where a walk is: the registers that it carries from a frame to its caller.
struct Cursor {
  Address pc;
  Address sp;  // The frame's own, from before an adapter or an interpreted callee extended it.
  Address fp;  // Zero when unknown.

  bool operator==(const Cursor&) const = default;
};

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
inline Cursor cursor_of(const ucontext_t& context) {
  return {pc_of(context), sp_of(context), Address(context.uc_mcontext.gregs[REG_RBP])};
}

// Of the function whose __builtin_frame_address(0) this is.
inline Cursor caller_of(const void* frame) {
  const auto* words = static_cast<const uintptr_t*>(frame);
  return {Address(words[1]), Address::of(words + 2), Address(words[0])};
}

// Where the interrupted function will return to, if it has made no frame.
inline Address leaf_return_address(const ucontext_t& context) {
  return Address(*reinterpret_cast<const uintptr_t*>(sp_of(context).value()));
}

// Whether the signal came as the thread returned from rt_sigprocmask. The call's number is gone by then, but
// its arguments are not, and `syscall` leaves its return address in %rcx.
inline bool follows_unblocking(const ucontext_t& context) {
  const greg_t* registers = context.uc_mcontext.gregs;
  return registers[REG_RCX] == registers[REG_RIP] && registers[REG_RAX] == 0 &&
         registers[REG_R10] == sizeof(uint64_t) &&
         (registers[REG_RDI] == SIG_UNBLOCK || registers[REG_RDI] == SIG_SETMASK);
}

// Whether the signal ended a system call early, which has failed or is about to run again.
inline bool interrupts_system_call(const ucontext_t& context) {
  constexpr greg_t kCallLength = 2;
  const greg_t* registers = context.uc_mcontext.gregs;
  return (registers[REG_RCX] == registers[REG_RIP] && registers[REG_RAX] == -EINTR) ||
         registers[REG_RCX] == registers[REG_RIP] + kCallLength;
}

inline void detect_features() {}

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
