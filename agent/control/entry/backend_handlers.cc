// The part of the backend that runs in signal handlers.

#include "agent/control/entry/backend.h"
#include "safety/fault_handler.h"

namespace belay::control {

SharedState& shared_state() {
  static constinit SharedState shared;
  return shared;
}

bool on_fault(const siginfo_t* info, void* context) { return handle_fault(*info, context); }

bool on_signal(const siginfo_t* info, void* context) {
  sources::Sources* sources = shared_state().sources.load();
  return sources != nullptr && sources->on_signal(*info, *static_cast<const ucontext_t*>(context));
}

}  // namespace belay::control
