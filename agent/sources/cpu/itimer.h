#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>

#include "safety/result.h"

namespace belay::sources {

// The process's one profiling timer, which sends SIGPROF.
class Itimer {
 public:
  // For the worker.
  Status start(uint64_t interval);
  void stop();

  // Signal-safe.
  bool running() const { return interval_.load() != 0; }
  // The kernel charges a whole tick to a process that the tick finds running, however briefly it ran. So a
  // signal counts as a sample only if the process's exact clock has time left for it.
  bool take_due();

 private:
  std::atomic<uint64_t> interval_{0};
  std::atomic<uint64_t> covered_{0};  // Samples stand for the process's clock up to here.
  std::atomic<pid_t> worker_{0};
};

}  // namespace belay::sources
