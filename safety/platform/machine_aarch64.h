#pragma once

// What every folder may know of the processor. Signal-safe.

#include <elf.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>

#include "safety/address.h"

// Lists the instruction at a label in the fault table, to resume at label 9 with the carry flag set.
// The "?" puts the entry in the instruction's own section group, so the linker drops both or neither.
#define BELAY_GUARD(label)                  \
  ".pushsection belay_fault_table,\"a?\"\n" \
  ".balign 4\n"                             \
  ".long " label                            \
  "b - ., 9b - .\n"                         \
  ".popsection\n"
#define BELAY_CLEAR_CARRY "cmn xzr, xzr\n"
#define BELAY_GUARDED(instruction) BELAY_CLEAR_CARRY "1: " instruction "\n9:\n" BELAY_GUARD("1")

namespace belay::machine {

inline constexpr const char* kFolderName = "aarch64";  // What paths call it.
inline constexpr uint16_t kElfMachine = EM_AARCH64;
inline constexpr uint32_t kChosenFunctionRelocation = R_AARCH64_IRELATIVE;
constexpr bool fills_import_slot(uint64_t relocation_type) {
  return relocation_type == R_AARCH64_JUMP_SLOT || relocation_type == R_AARCH64_GLOB_DAT;
}

inline int page_size() { return getpagesize(); }
inline constexpr size_t kSmallestPageSize = 4096;
inline constexpr size_t kLargestPageSize = 65536;
inline constexpr uintptr_t kUserAddresses = uintptr_t{1} << 52;

inline constexpr int kFpRegister = 29;
inline constexpr int kLinkRegister = 30;
inline constexpr int kInstructionBytes = 4;
inline constexpr uint32_t kSystemCall = 0xd4000001;  // svc #0

// Where a walk is: the registers that it carries from a frame to its caller.
struct Cursor {
  Address pc;
  Address sp;  // The frame's own, from before an adapter or an interpreted callee extended it.
  Address fp;  // Zero when unknown.
  Address lr;  // Likewise. Only an interrupted frame has it, perhaps signed.

  bool operator==(const Cursor&) const = default;
};

// A return address without the signature that pointer authentication may have put in its high bits, of which
// only the processor knows how many. XPACLRI does nothing on one that cannot sign.
[[gnu::always_inline]] inline Address without_signature(Address pointer) {
  uintptr_t value = pointer.value();
  asm("mov x30, %0\nhint #7\nmov %0, x30" : "+r"(value) : : "x30");
  return Address(value);
}

template <typename Integer>
[[gnu::always_inline]] inline bool guarded_load(Address from, Integer& value) {
  bool failed = false;
  uint64_t word = 0;
  if constexpr (sizeof(Integer) == 1) {
    asm volatile(BELAY_GUARDED("ldrb %w0, [%2]") : "=r"(word), "=@cccs"(failed) : "r"(from.value()));
  } else if constexpr (sizeof(Integer) == 2) {
    asm volatile(BELAY_GUARDED("ldrh %w0, [%2]") : "=r"(word), "=@cccs"(failed) : "r"(from.value()));
  } else if constexpr (sizeof(Integer) == 4) {
    asm volatile(BELAY_GUARDED("ldr %w0, [%2]") : "=r"(word), "=@cccs"(failed) : "r"(from.value()));
  } else {
    static_assert(sizeof(Integer) == sizeof word);
    asm volatile(BELAY_GUARDED("ldr %0, [%2]") : "=r"(word), "=@cccs"(failed) : "r"(from.value()));
  }
  value = static_cast<Integer>(word);
  return !failed;
}

// Nothing in the loops touches the flags.
[[gnu::always_inline]] inline bool guarded_copy(Address from, void* to, size_t size) {
  bool failed = false;
  uintptr_t source = from.value();
  size_t words = size / kWordSize;
  size_t bytes = size % kWordSize;
  uint64_t scratch = 0;
  // clang-format off
  asm volatile(BELAY_CLEAR_CARRY
               "   cbz %[words], 3f\n"
               "1: ldr %[scratch], [%[source]], 8\n"
               "2: str %[scratch], [%[to]], 8\n"
               "   sub %[words], %[words], 1\n"
               "   cbnz %[words], 1b\n"
               "3: cbz %[bytes], 9f\n"
               "4: ldrb %w[scratch], [%[source]], 1\n"
               "5: strb %w[scratch], [%[to]], 1\n"
               "   sub %[bytes], %[bytes], 1\n"
               "   cbnz %[bytes], 4b\n"
               "9:\n" BELAY_GUARD("1") BELAY_GUARD("2") BELAY_GUARD("4") BELAY_GUARD("5")
               : [source] "+&r"(source), [to] "+&r"(to), [words] "+&r"(words), [bytes] "+&r"(bytes),
                 [scratch] "=&r"(scratch), "=@cccs"(failed)
               :
               : "memory");
  // clang-format on
  return !failed;
}

// Unique among live threads, and readable without thread-local storage or a system call.
inline uintptr_t thread_token() {
  uintptr_t token = 0;
  asm("mrs %0, tpidr_el0" : "=r"(token));
  return token;
}

inline Address pc_of(const ucontext_t& context) { return Address(context.uc_mcontext.pc); }
inline Address sp_of(const ucontext_t& context) { return Address(context.uc_mcontext.sp); }
inline Cursor cursor_of(const ucontext_t& context) {
  return {pc_of(context), sp_of(context), Address(context.uc_mcontext.regs[kFpRegister]),
          Address(context.uc_mcontext.regs[kLinkRegister])};
}

// Of the function whose __builtin_frame_address(0) this is, into which it must be inlined: the frame record
// does not tell where the frame ends.
[[gnu::always_inline]] inline Cursor caller_of(const void* frame) {
#ifdef __clang__
  const void* end = __builtin_sponentry();
#else
  const void* end = __builtin_dwarf_cfa();
#endif
  const auto* words = static_cast<const uintptr_t*>(frame);
  return {without_signature(Address(words[1])), Address::of(end), Address(words[0])};
}

// Where the interrupted function will return to, if it has made no frame.
inline Address leaf_return_address(const ucontext_t& context) {
  return without_signature(Address(context.uc_mcontext.regs[kLinkRegister]));
}

inline bool is_system_call(Address code) {
  uint32_t instruction = 0;
  return guarded_load(code, instruction) && instruction == kSystemCall;
}

// Whether the signal came as the thread returned from rt_sigprocmask, whose number is still in x8.
inline bool follows_unblocking(const ucontext_t& context) {
  const auto& registers = context.uc_mcontext.regs;
  return registers[8] == SYS_rt_sigprocmask && registers[0] == 0 &&
         is_system_call(pc_of(context) - kInstructionBytes);
}

// Whether the signal ended a system call early, which has failed or is about to run again.
inline bool interrupts_system_call(const ucontext_t& context) {
  return (static_cast<int64_t>(context.uc_mcontext.regs[0]) == -EINTR &&
          is_system_call(pc_of(context) - kInstructionBytes)) ||
         is_system_call(pc_of(context));
}

// Lets atomic operations use single instructions, where the processor has them. They work without it.
void detect_features();

inline void fail_guarded_instruction(ucontext_t& context, Address resume) {
  constexpr uint64_t kCarryFlag = uint64_t{1} << 29;
  context.uc_mcontext.pc = resume.value();
  context.uc_mcontext.pstate |= kCarryFlag;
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
