#pragma once

#include <pthread.h>
#include <sched.h>

#include <atomic>

#include "agent/resident/clock.h"
#include "safety/platform/libc.h"

namespace belay::resident {

// A child would inherit the loader's lock as held, if it was forked while we looked at the libraries. So a
// fork waits a while for this to go. For one thread at a time.
class ForkGuard {
 public:
  ForkGuard() {
    static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, [] { libc::call_around_forks(before_fork, after_fork); });
    looking_.store(true);
  }
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard() { looking_.store(false); }

  // False if a fork was first.
  bool holds() const { return forks_.load() == 0; }

 private:
  static void before_fork() {
    constexpr uint64_t kPatience = kNanosPerSecond / 10;
    ++forks_;
    for (const uint64_t began = now(); looking_.load() && now() - began < kPatience;) sched_yield();
  }
  static void after_fork() { --forks_; }

  static inline constinit std::atomic<int> forks_{0};
  static inline constinit std::atomic<bool> looking_{false};
};

}  // namespace belay::resident
