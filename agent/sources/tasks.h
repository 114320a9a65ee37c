#pragma once

// This process's threads as the kernel sees them.

#include <sys/types.h>

#include <cstdint>
#include <ctime>
#include <string>
#include <vector>

#include "agent/resident/task.h"
#include "safety/address.h"
#include "safety/result.h"

namespace belay::sources {

using resident::current_task;

// In ascending order. /proc itself has the processes.
Result<std::vector<pid_t>> list_tasks(const char* folder = "/proc/self/task");
// Changes with the number of threads, and costs one system call.
uint64_t task_count_hint();
std::string task_name(pid_t task);

// The kernel's encoding of a thread's scheduler clock, which needs no pthread_t.
constexpr clockid_t cpu_clock_of(pid_t task) {
  return static_cast<clockid_t>((~static_cast<uint32_t>(task) << 3) | 6);
}

struct Whereabouts {
  enum class State : uint8_t { kUnknown, kRunnable, kBlocked };

  State state = State::kUnknown;
  Address pc;  // Where a blocked thread entered the kernel; zero if the kernel will not say.
  Address sp;
};
Whereabouts whereabouts_of(pid_t task);

}  // namespace belay::sources
