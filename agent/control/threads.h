#pragma once

#include <sys/eventfd.h>

#include <functional>

#include "agent/plumbing/descriptor.h"
#include "safety/result.h"

namespace belay::control {

inline constexpr const char* kThreadNamePrefix = "Belay";  // Of every name that spawn is given.

// Runs `work` on a new, detached thread, which a fault ends. The name has at most 15 characters.
Status spawn(const char* name, std::function<void()> work);

// Wakes a thread that polls descriptor().
class Doorbell {
 public:
  explicit operator bool() const { return static_cast<bool>(event_); }
  int descriptor() const { return event_.get(); }
  void ring() const { eventfd_write(event_.get(), 1); }

 private:
  Descriptor event_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
};

}  // namespace belay::control
