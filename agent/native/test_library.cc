// Optimised code without frame pointers, for the tests to load and unwind.

#include <alloca.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "safety/platform/test_machine.h"

namespace {

void keep(const void* memory) { asm volatile("" : : "r"(memory) : "memory"); }

// Uses the frame pointer's register for a number, so only the tables say where the caller's value is.
[[gnu::noinline]] void recurse(int depth, void (*leaf)()) {
  std::array<char, 200 + BELAY_VARIANT> local;
  belay::machine::spoil_frame_pointer();
  if (depth == 0) {
    leaf();
  } else {
    recurse(depth - 1, leaf);
  }
  keep(&local);
}

[[gnu::noinline]] void with_variable_frame(size_t size, void (*leaf)()) {
  void* local = alloca(size);
  recurse(2, leaf);
  keep(local);
}

[[gnu::noinline]] void send_by_system_call(int signal) {
  syscall(SYS_tgkill, getpid(), syscall(SYS_gettid), signal);
  keep(&signal);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void call_back(void (*leaf)()) { with_variable_frame(rand() % 64, leaf); }

void call_libc_and_vdso() {
  call_back([] {
    std::array numbers = {3, 1, 2};
    qsort(numbers.data(), numbers.size(), sizeof(int), [](const void* a, const void* b) {
      return *static_cast<const int*>(a) - *static_cast<const int*>(b);
    });
    std::array<char, 32> text;
    snprintf(text.data(), text.size(), "%d at %ld", numbers[0], time(nullptr));
    keep(&text);
  });
}

void signal_by_system_call(int signal) {
  send_by_system_call(signal);
  keep(&signal);
}

void call_with_realigned_stack() {
  alignas(64) char aligned = 0;
  keep(&aligned);
  keep(alloca(rand() % 64));
  recurse(0, [] {});
  keep(&aligned);
}
}
#pragma GCC visibility pop
