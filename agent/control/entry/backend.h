#pragma once

// This build's profiler, as the resident and other copies of the library see it.

#include "agent/control/shared_state.h"
#include "agent/resident/election.h"
#include "agent/resident/tables.h"

namespace belay::control {

// Nothing is started or allocated until the resident makes it the active backend and it gets a command.
const resident::BackendTable& own_backend(const resident::Membership& membership);

// Signal-safe.
bool on_fault(const siginfo_t* info, void* context);
bool on_signal(const siginfo_t* info, void* context);
void on_probed_call(const void* function);

}  // namespace belay::control
