#pragma once

#include <pthread.h>

#include <optional>

namespace belay::sources {

// A key that an application's thread may set. glibc keeps only so many values in the thread itself, and
// allocates for the others, so a process may have none to spare.
inline std::optional<pthread_key_t> make_thread_key(void (*at_thread_end)(void* value) = nullptr) {
  constexpr pthread_key_t kKeysWithoutAllocation = 32;
  pthread_key_t key = 0;
  if (pthread_key_create(&key, at_thread_end) != 0) return std::nullopt;
  if (key < kKeysWithoutAllocation) return key;
  pthread_key_delete(key);
  return std::nullopt;
}

}  // namespace belay::sources
