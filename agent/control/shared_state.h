#pragma once

#include <atomic>
#include <cstdint>

#include "safety/bell.h"
#include "safety/breaker.h"
#include "safety/budget.h"

namespace belay::sources {
class SourceList;
}

namespace belay::control {

// What other threads may know of the profiler without asking the worker.
struct SharedState {
  std::atomic<sources::SourceList*> sources{nullptr};
  std::atomic<bool> running{false};  // Any session.
  std::atomic<bool> refuses_start{false};
  std::atomic<bool> has_data{false};
  std::atomic<uint64_t> samples{0};
  std::atomic<int> profiles_on_loan{0};  // To threads that are to write them out.
  std::atomic<bool> debug_info_since_launch{false};
  std::atomic<bool> jvm_exiting{false};
  // Of the running session's file; or zeros.
  std::atomic<uint64_t> file_device{0};
  std::atomic<uint64_t> file_inode{0};

  Budget budget{size_t{64} << 20};
  Bell bell;  // The worker's.
  // For every fault outside capture. Our data cannot be trusted after one, so this build profiles no more.
  Breaker breaker;
};

// Signal-safe.
inline SharedState& shared_state() {
  static constinit SharedState shared;
  return shared;
}

// `memlimit`. This library's operator new is charged to it, as are its mappings.
inline Budget& memory_budget() { return shared_state().budget; }

}  // namespace belay::control
