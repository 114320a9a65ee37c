#pragma once

// The real machine, but for the assembly that the checker must see.

// NOLINTBEGIN(readability-identifier-naming)
#define guarded_load real_guarded_load
#define guarded_copy real_guarded_copy
#define thread_token real_thread_token
// NOLINTEND(readability-identifier-naming)
#include_next "safety/platform/machine.h"
#undef guarded_load
#undef guarded_copy
#undef thread_token

#include <cstring>

#include "stress/models/checker.h"

namespace belay::machine {

template <typename Integer>
[[gnu::always_inline]] inline bool guarded_load(Address from, Integer& value) {
  value = __atomic_load_n(reinterpret_cast<const Integer*>(from.value()), __ATOMIC_RELAXED);
  return true;
}

inline bool guarded_copy(Address from, void* to, size_t size) {
  std::memcpy(to, reinterpret_cast<const void*>(from.value()), size);
  return true;
}

inline uintptr_t thread_token() { return models::thread_token(); }

}  // namespace belay::machine
