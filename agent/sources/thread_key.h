#pragma once

#include <pthread.h>

#include <optional>

#include "safety/platform/libc.h"

namespace belay::sources {

// A key that an application's thread may set without allocating. A process may have none to spare.
inline std::optional<pthread_key_t> make_thread_key(void (*at_thread_end)(void* value) = nullptr) {
  pthread_key_t key = 0;
  if (pthread_key_create(&key, at_thread_end) != 0) return std::nullopt;
  if (libc::key_needs_no_allocation(key)) return key;
  pthread_key_delete(key);
  return std::nullopt;
}

}  // namespace belay::sources
