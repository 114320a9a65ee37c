#pragma once

#include <pthread.h>

#include <chrono>
#include <mutex>

#include "agent/plumbing/deadline.h"

namespace belay {

// A condition variable whose waits go by the monotonic clock. The standard one does that only through a
// function which some C libraries lack.
class Condition {
 public:
  using Lock = std::unique_lock<std::mutex>;

  Condition() {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&condition_, &attributes);
  }
  Condition(const Condition&) = delete;
  Condition& operator=(const Condition&) = delete;
  ~Condition() { pthread_cond_destroy(&condition_); }

  void notify_all() { pthread_cond_broadcast(&condition_); }

  void wait(Lock& lock, auto done) {
    while (!done()) pthread_cond_wait(&condition_, lock.mutex()->native_handle());
  }

  // False if the time ran out first.
  bool wait_for(Lock& lock, std::chrono::nanoseconds longest, auto done) {
    const std::chrono::nanoseconds end = after(longest).time_since_epoch();
    const timespec deadline{.tv_sec = end.count() / std::nano::den, .tv_nsec = end.count() % std::nano::den};
    while (!done()) {
      if (pthread_cond_timedwait(&condition_, lock.mutex()->native_handle(), &deadline) != 0) return done();
    }
    return true;
  }

 private:
  pthread_cond_t condition_{};
};

}  // namespace belay
