#pragma once

// Other processes, as /proc shows them. Nothing here reads a command line or an environment: they can hold
// secrets, and reading them waits for the other process's memory.

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace belay::sources {

// From /proc/PID/stat. Times are nanoseconds.
struct ProcessStat {
  std::string name;
  char state = 0;
  uint64_t parent = 0;
  uint64_t minor_faults = 0;
  uint64_t major_faults = 0;
  uint64_t user_time = 0;
  uint64_t system_time = 0;
  uint64_t threads = 0;
  uint64_t started = 0;  // Since the boot.
  uint64_t virtual_bytes = 0;
  uint64_t resident_bytes = 0;
};

std::optional<ProcessStat> parse_process_stat(std::string_view line);

// The values of kProcessFields, with those that other files have. What may not be read is zero or empty.
std::string process_values(pid_t pid, const ProcessStat& stat, uint64_t thousandths_of_cpu);

}  // namespace belay::sources
