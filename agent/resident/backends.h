#pragma once

// The backends that have been active in this process, and which one is now.

#include <span>

#include "agent/resident/tables.h"

namespace belay::resident {

// A late signal may still be running in any of them, so none is forgotten.
inline constexpr size_t kMostBuilds = 64;

// Signal-safe. A backend is active before any handler or callback is installed.
const BackendTable* active_backend();
std::span<const BackendTable* const> known_backends();

// For one thread at a time. A new backend needs a free place.
void activate(const BackendTable& backend);

}  // namespace belay::resident
