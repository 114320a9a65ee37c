#pragma once

// Tells a sanitizer what it cannot see: our arenas, loads written in assembly, and uninstrumented locks.

#include <cstddef>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define BELAY_ASAN 1
#include <sanitizer/asan_interface.h>
#endif
#if __has_feature(thread_sanitizer)
#define BELAY_TSAN 1
#include <sanitizer/tsan_interface.h>
#endif
#endif

namespace belay::sanitizer {

#if defined(BELAY_ASAN) || defined(BELAY_TSAN)
inline constexpr bool kEnabled = true;
#else
inline constexpr bool kEnabled = false;
#endif

#if defined(BELAY_ASAN)
inline void poison(const void* begin, size_t size) { __asan_poison_memory_region(begin, size); }
inline void unpoison(const void* begin, size_t size) { __asan_unpoison_memory_region(begin, size); }
#else
inline void poison(const void* /*begin*/, size_t /*size*/) {}
inline void unpoison(const void* /*begin*/, size_t /*size*/) {}
#endif

#if defined(BELAY_TSAN)
inline void acquire(void* lock) { __tsan_acquire(lock); }
inline void release(void* lock) { __tsan_release(lock); }
#else
inline void acquire(void* /*lock*/) {}
inline void release(void* /*lock*/) {}
#endif

}  // namespace belay::sanitizer
