// The C++ runtime's support for exceptions has a static constructor and thread-local storage, and this
// library may have neither. Nothing here throws unless it has a bug, so throwing is made a fault, which is
// contained.

#include "agent/control/entry/no_exceptions.h"

#include <cstddef>
#include <mutex>

using belay::control::fault;

extern "C" {
void* __cxa_allocate_exception(size_t /*size*/) noexcept { fault(); }
void __cxa_free_exception(void* /*exception*/) noexcept { fault(); }
void* __cxa_get_globals() noexcept { fault(); }
void* __cxa_get_globals_fast() noexcept { fault(); }
}

// std::mutex refers to this, whose own file has static objects too.
void std::__throw_system_error(int /*error*/) { fault(); }
