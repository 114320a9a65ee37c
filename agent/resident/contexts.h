#pragma once

// Threads' labels and trace ids. They belong to the resident, since a scope can outlast sessions and
// backends.

#include "agent/resident/tables.h"

namespace belay::resident {

bool set_context(const ThreadContext* context);
bool get_context(pid_t thread, ThreadContext* context);

}  // namespace belay::resident
