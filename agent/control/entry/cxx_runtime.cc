// What this library has in place of the C++ runtime's allocation and exceptions. Its operator new is charged
// to `memlimit`. The runtime's support for exceptions has a static constructor and thread-local storage, and
// this library may have neither. Nothing here throws unless it has a bug, so throwing is made a fault.

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <new>

#include "agent/control/shared_state.h"
#include "safety/containment.h"

namespace {

using belay::control::memory_budget;

// Contained work survives it.
[[noreturn]] void fault() {
  belay::give_up();
  for (;;) *static_cast<volatile char*>(nullptr) = 0;
}

// Throwing would end the JVM. A shortage may pass, and meanwhile only a command misses its deadline.
void* allocate(size_t size, size_t alignment) {
  constexpr useconds_t kRetryAfter = 100'000;
  constexpr int kMostAttempts = 20;
  void* block = nullptr;
  for (int attempts = 1; posix_memalign(&block, alignment, std::max<size_t>(size, 1)) != 0; ++attempts) {
    if (attempts == kMostAttempts) fault();
    usleep(kRetryAfter);
  }
  memory_budget().take(malloc_usable_size(block) + sizeof(size_t));
  return block;
}

void release(void* block) {
  if (block == nullptr) return;
  memory_budget().give_back(malloc_usable_size(block) + sizeof(size_t));
  std::free(block);
}

}  // namespace

// The other forms call these. The version script keeps them from the rest of the process.
void* operator new(size_t size) { return allocate(size, alignof(std::max_align_t)); }
void* operator new(size_t size, std::align_val_t alignment) {
  return allocate(size, static_cast<size_t>(alignment));
}
void operator delete(void* block) noexcept { release(block); }
void operator delete(void* block, size_t /*size*/) noexcept { release(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { release(block); }

extern "C" {
void* __cxa_allocate_exception(size_t /*size*/) noexcept { fault(); }
void __cxa_free_exception(void* /*exception*/) noexcept { fault(); }
void* __cxa_get_globals() noexcept { fault(); }
void* __cxa_get_globals_fast() noexcept { fault(); }
}

// std::mutex refers to this, whose own file has static objects too.
void std::__throw_system_error(int /*error*/) { fault(); }
