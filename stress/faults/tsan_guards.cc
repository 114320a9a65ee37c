// Shows ThreadSanitizer that a local static is initialised before another thread uses it.
//
// The library carries its own libstdc++, whose guards are not instrumented and which takes the place of the
// sanitizer's. The linker's --wrap puts these in between.

#include <cxxabi.h>

#include "safety/platform/sanitizer.h"

extern "C" int __real___cxa_guard_acquire(abi::__guard* guard);
extern "C" void __real___cxa_guard_release(abi::__guard* guard);

extern "C" int __wrap___cxa_guard_acquire(abi::__guard* guard) {
  const int must_initialise = __real___cxa_guard_acquire(guard);
  belay::sanitizer::acquire(guard);
  return must_initialise;
}

extern "C" void __wrap___cxa_guard_release(abi::__guard* guard) {
  belay::sanitizer::release(guard);
  __real___cxa_guard_release(guard);
}
