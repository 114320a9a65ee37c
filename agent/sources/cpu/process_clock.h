#pragma once

#include "agent/resident/clock.h"
#include "agent/sources/source.h"
#include "agent/sources/tasks.h"

namespace belay::sources {

// The worker's clock is read last, so that the result is never too great. Signal-safe.
inline uint64_t process_clock_without(pid_t worker) {
  const uint64_t process = resident::read_clock(CLOCK_PROCESS_CPUTIME_ID);
  return excess(process, resident::read_clock(cpu_clock_of(worker)));
}

}  // namespace belay::sources
