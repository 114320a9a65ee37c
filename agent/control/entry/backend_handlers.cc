// The part of the backend that runs in signal handlers.

#include "agent/control/entry/backend.h"
#include "agent/sources/list.h"
#include "safety/fault_handler.h"

namespace belay::control {

bool on_fault(const siginfo_t* info, void* context) { return handle_fault(*info, context); }

bool on_signal(const siginfo_t* info, void* context) {
  sources::SourceList* sources = shared_state().sources.load();
  return sources != nullptr && sources->on_signal(*info, *static_cast<const ucontext_t*>(context));
}

void on_probed_call(const void* function) {
  if (sources::SourceList* sources = shared_state().sources.load()) sources->windows.on_call(function);
}

}  // namespace belay::control
