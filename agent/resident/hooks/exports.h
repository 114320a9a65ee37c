#pragma once

// Redirects all calls of a function, from libraries that are loaded later too, with no hook on the loader.
//
// The function's entries in its library's symbol table get the hook's address, so the loader itself binds to
// the hook from then on: at dlopen, at a lazy call and in dlsym. Slots that it has bound already are changed
// by their value. Either way a hook stands only where the original would have, whatever a library's scope.
//
// All of these take the loader's lock on its list, allocate nothing, and need the fault handler.

#include <span>

#include "agent/resident/hooks/imports.h"

namespace belay::resident {

// The first definition in load order, or only that of the library which contains `within`. Zero if there is
// none, or it is not a plain function.
uintptr_t find_export(std::string_view name, uintptr_t within = 0);

// Both are for good. They go by addresses, so they cover a function's other names too.

// False if the system forbids it.
bool redirect_exports(std::span<const Redirection> redirections);
// In all libraries but this one.
void redirect_bound_slots(std::span<const Redirection> redirections);

}  // namespace belay::resident
