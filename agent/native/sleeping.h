#pragma once

// The kernel tells only the pc and sp of a thread that sleeps. add_return_address adds what else it takes to
// step from there by a rule, if that can be found. Signal-safe.

#include "agent/native/unwind.h"
#include BELAY_FOR_PROCESSOR(sleeping)  // IWYU pragma: export
