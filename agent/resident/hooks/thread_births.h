#pragma once

// The hook on pthread_create, which lets a new thread tell the active backend of itself.

namespace belay::resident {

// For the active backend's worker.
void hook_thread_births();

}  // namespace belay::resident
