#pragma once

#include <ucontext.h>

#include <cstdint>

#include "stress/walker/recording.h"

namespace belay::walker {

struct FailureCounts {
  uint64_t walks = 0;
  uint64_t unmarked = 0;  // Walks that were neither right nor a right beginning with a break.
  uint64_t code = 0;      // The bytes at the pc of the last of those.
};

// Walks the calling thread from `context` once for each of the walk's reads, failing that read. `generation`
// keeps what the failed walks leave in its caches, so a walk that poisons them is caught too. Signal-safe.
void fail_each_read(Recording& recording, const capture::Generation& generation,
                    const hotspot::Layout& layout, const ucontext_t& context, FailureCounts& counts);

}  // namespace belay::walker
