#pragma once

// The second line of defence: a fault in our own code abandons one piece of work. Signal-safe, and it nests.

#include <ucontext.h>

#include <csignal>
#include <cstdint>

#include "safety/breaker.h"

namespace belay {

enum class Outcome : uint8_t {
  kCompleted,
  kAbandoned,  // It faulted, and the breaker has tripped.
  kFileLost,   // It was abandoned, because the breaker's file was cut short.
  kNotRun,     // Too many threads were in contained work at once.
};

Outcome run_contained(Breaker& breaker, const char* name, void (*work)(void*), void* argument);

// Abandoning runs no destructor, so take pins outside `work`, and guard locks with OnAbandon.
//
// Only our own faults count: those in this library's code, in a jump to nowhere, and in a function of the C
// library that we called and that has no frame, such as memcpy. So `work` may call the JVM, or be interrupted
// by another library's handler, and their faults stay theirs. Where other code calls ours back, contain that
// too: abandoning must never skip frames that are not ours.
template <typename Work>
Outcome contain(Breaker& breaker, const char* name, Work work) {
  return run_contained(breaker, name, [](void* argument) { (*static_cast<Work*>(argument))(); }, &work);
}

// Until this is called, no fault in the C library is contained. Before any fault can arrive.
void set_c_library(AddressRange code);

// Abandons the faulting thread's innermost contained work. False when it has none, or the fault is not ours.
bool abandon_contained_work(const siginfo_t& info, ucontext_t& context);

// Abandons the calling thread's innermost contained work, with no signal. Returns only if it has none.
void give_up();

// While it lives, undo(argument) runs if the innermost contained work is abandoned. Up to four can nest.
// The frames of that work are gone by then, so `argument` must not point into them.
class OnAbandon {
 public:
  OnAbandon(void (*undo)(void*), void* argument);
  OnAbandon(const OnAbandon&) = delete;
  OnAbandon& operator=(const OnAbandon&) = delete;
  ~OnAbandon();

 private:
  uint32_t* count_ = nullptr;
};

}  // namespace belay
