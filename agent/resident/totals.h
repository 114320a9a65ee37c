#pragma once

// Counters for the life of the process. They go by name, since each build may have others.

#include <cstdint>

namespace belay::resident {

// For the active backend's worker. A name that is too long, or finds no room, stays at zero.
uint64_t add_to_total(const char* name, uint64_t amount);

}  // namespace belay::resident
