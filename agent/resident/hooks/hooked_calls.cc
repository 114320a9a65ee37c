// What runs on the thread that enters a hooked function.

#include "agent/resident/actions.h"
#include "agent/resident/backends.h"

extern "C" [[gnu::used]] void belay_on_hooked_call(const void* function, const uint64_t* arguments) {
  const belay::resident::ErrnoGuard errno_guard;
  belay::resident::active_backend()->on_hooked_call(function, arguments);
}

extern "C" [[gnu::used]] void belay_on_probed_call(const void* function) {
  const belay::resident::ErrnoGuard errno_guard;
  const belay::resident::BackendTable* backend = belay::resident::active_backend();
  if (backend->has_windows()) backend->on_probed_call(function);
}
