#pragma once

#include <cstdint>
#include <ctime>

namespace belay::stress {

inline int64_t micros_of(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return (time.tv_sec * 1'000'000) + (time.tv_nsec / 1000);
}

inline int64_t thread_cpu_micros() { return micros_of(CLOCK_THREAD_CPUTIME_ID); }

// Inlined, so that the time is spent in the caller's frame.
[[gnu::always_inline]] inline void spin(int64_t micros) {
  const int64_t end = thread_cpu_micros() + micros;
  while (thread_cpu_micros() < end) {
    for (int i = 0; i < 20'000; ++i) asm volatile("");
  }
}

}  // namespace belay::stress
