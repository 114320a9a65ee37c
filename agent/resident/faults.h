#pragma once

// The process's one SIGSEGV and SIGBUS handler. It offers each fault to the backends, and passes the rest on.

#include "agent/resident/tables.h"

namespace belay::resident {

// For the active backend's worker.
Guard guard_faults(JavaVM* vm);
// The same, once it is known that the JVM is not crashing. `jvm` is its own action, or else the default one;
// it gets the faults that no other handler is left for, and must never change.
Guard step_in_front_of_faults(const struct sigaction& jvm);

// Signal-safe.
bool faults_guarded();

}  // namespace belay::resident
