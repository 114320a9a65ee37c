// The library's own operator new, which is charged to `memlimit`.

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "agent/control/entry/no_exceptions.h"
#include "agent/control/shared_state.h"

namespace belay::control {
namespace {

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

}  // namespace belay::control

// The other forms call these. The version script keeps them from the rest of the process.
void* operator new(size_t size) { return belay::control::allocate(size, alignof(std::max_align_t)); }
void* operator new(size_t size, std::align_val_t alignment) {
  return belay::control::allocate(size, static_cast<size_t>(alignment));
}
void operator delete(void* block) noexcept { belay::control::release(block); }
void operator delete(void* block, size_t /*size*/) noexcept { belay::control::release(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { belay::control::release(block); }
