#pragma once

#include <chrono>
#include <csignal>
#include <cstdint>

#include "agent/cli/base/failure.h"

namespace belay::cli {

using Clock = std::chrono::steady_clock;

// While one exists, SIGINT, SIGTERM and SIGHUP do not end the command: they end its waits, so that it can
// save its result and remove its files.
class DeferredInterrupts {
 public:
  DeferredInterrupts();
  DeferredInterrupts(const DeferredInterrupts&) = delete;
  DeferredInterrupts& operator=(const DeferredInterrupts&) = delete;
  ~DeferredInterrupts();

 private:
  sigset_t before_{};
};

enum class WaitResult : uint8_t { kReadable, kTimedOut, kInterrupted };

// An interrupt stays pending, so it ends every later wait too. With no descriptor, this is a sleep.
WaitResult wait_for_input(int fd, Deadline deadline);

// Appends to `text` until the input ends, or is over `most` bytes. `patience` bounds each wait.
WaitResult read_to_end(int fd, std::chrono::nanoseconds patience, size_t most, std::string& text);

// A short sleep between two looks at something that gives no notice when it changes.
WaitResult pause_before(Deadline deadline);

inline Failure interrupted() { return {"Interrupted before the target answered"}; }

}  // namespace belay::cli
