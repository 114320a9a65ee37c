// Lets sampling signals reach instrumented code under ThreadSanitizer.
//
// The resident installs its handlers behind the sanitizer's back, since the sanitizer would defer them and
// hand them a stale context. But its runtime is not reentrant, so a signal that interrupts it, or anything
// that it calls, must be dropped before any instrumented code runs. The linker's --wrap puts this gate in
// between.

#include <link.h>
#include <ucontext.h>

#include <csignal>
#include <cstdint>
#include <cstring>
#include <initializer_list>

#include "safety/platform/sanitizer.h"
#include "safety/platform/test_machine.h"

#if defined(BELAY_TSAN)
#define BELAY_UNINSTRUMENTED [[clang::disable_sanitizer_instrumentation]]
constexpr bool kGated = true;
#else
#define BELAY_UNINSTRUMENTED
constexpr bool kGated = false;
#endif

extern "C" decltype(sigaction) __real___sigaction;

namespace {

struct Range {
  uintptr_t begin;
  uintptr_t end;
};

// Plain arrays, since std::array's members would be instrumented. Written before the gate is first installed.
constexpr size_t kMostRanges = 32;
Range forbidden[kMostRanges];
size_t forbidden_count = 0;
void (*gated_handlers[NSIG])(int, siginfo_t*, void*);

int note_forbidden_code(dl_phdr_info* file, size_t /*size*/, void* /*unused*/) {
  bool is_forbidden = file->dlpi_name[0] == '\0';
  for (const char* part : {"libclang_rt.", "/libc.so", "/libpthread.so", "/ld-linux", "vdso"}) {
    is_forbidden = is_forbidden || std::strstr(file->dlpi_name, part) != nullptr;
  }
  for (int i = 0; is_forbidden && i < file->dlpi_phnum && forbidden_count < kMostRanges; ++i) {
    const ElfW(Phdr)& segment = file->dlpi_phdr[i];
    const uintptr_t begin = file->dlpi_addr + segment.p_vaddr;
    if ((segment.p_flags & PF_X) != 0) forbidden[forbidden_count++] = {begin, begin + segment.p_memsz};
  }
  return 0;
}

BELAY_UNINSTRUMENTED void gate(int signal, siginfo_t* info, void* context) {
  const uintptr_t pc = static_cast<uintptr_t*>(context)[belay::machine::kPcOffset / sizeof(uintptr_t)];
  for (size_t i = 0; i < forbidden_count; ++i) {
    if (pc >= forbidden[i].begin && pc < forbidden[i].end) return;
  }
  gated_handlers[signal](signal, info, context);
}

}  // namespace

extern "C" BELAY_UNINSTRUMENTED int __wrap___sigaction(int signal, const struct sigaction* next,
                                                       struct sigaction* previous) {
  struct sigaction gated;
  const bool is_fault = signal == SIGSEGV || signal == SIGBUS;
  if (kGated && next != nullptr && !is_fault) {
    if (forbidden_count == 0) dl_iterate_phdr(note_forbidden_code, nullptr);
    gated_handlers[signal] = next->sa_sigaction;
    gated = *next;
    gated.sa_sigaction = gate;
    next = &gated;
  }
  const int result = __real___sigaction(signal, next, previous);
  if (previous != nullptr && previous->sa_sigaction == gate) previous->sa_sigaction = gated_handlers[signal];
  return result;
}
