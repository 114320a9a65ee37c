#pragma once

#include <sched.h>
#include <unistd.h>

#include "agent/plumbing/formatted.h"
#include "agent/sources/source.h"

namespace belay::sources {

inline Status check_target_cpu(const SamplingSettings& settings) {
  const int64_t count = sysconf(_SC_NPROCESSORS_CONF);
  if (settings.target_cpu < count) return Ok{};
  // musl counts only those that the process may use, whatever their numbers.
  cpu_set_t usable{};
  if (sched_getaffinity(getpid(), sizeof usable, &usable) == 0 && CPU_ISSET(settings.target_cpu, &usable))
    return Ok{};
  return Error{formatted("target-cpu={}: this machine's CPUs are 0 to {}", settings.target_cpu, count - 1)};
}

inline void note_target_cpu(const SamplingSettings& settings, Report& report) {
  if (settings.target_cpu >= 0)
    report.notes.push_back(formatted("Only what ran on CPU {} was sampled.", settings.target_cpu));
}

}  // namespace belay::sources
