#pragma once

// Containment for all of the backend but capture: its threads, and each call into it.

#include <mutex>

#include "agent/control/shared_state.h"
#include "safety/containment.h"

namespace belay::control {

inline constexpr const char* kAbandonedText = "The profiler has disabled itself after a fault";

// False if the work was abandoned. The worker then ends the session.
template <typename Work>
bool survive(const char* name, Work work) {
  const Outcome outcome = contain(shared_state().breaker, name, [&] { work(); });
  if (outcome == Outcome::kNotRun) work();
  if (outcome == Outcome::kAbandoned) shared_state().bell.ring();
  return outcome != Outcome::kAbandoned;
}

// Holds a mutex for its whole life, or until its work is abandoned.
class Lock : public std::unique_lock<std::mutex> {
 public:
  explicit Lock(std::mutex& held)
      : unique_lock(held), undo_([](void* locked) { static_cast<std::mutex*>(locked)->unlock(); }, &held) {}

 private:
  using unique_lock::lock;
  using unique_lock::unlock;

  OnAbandon undo_;
};

}  // namespace belay::control
