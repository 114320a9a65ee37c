#pragma once

// The signals that drive sampling. A handler is never removed: a signal may be pending long after its timer
// is gone, and the default action of one that the user chose may end the process.

namespace belay::resident {

// For the active backend's worker.
bool claim_signal(int signal, bool share);
bool holds_signal(int signal);

}  // namespace belay::resident
