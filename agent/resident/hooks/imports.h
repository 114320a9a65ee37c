#pragma once

// Redirects the calls that loaded libraries make to a function of another, through their import slots.
// Both functions take the loader's lock on its list, and allocate nothing.

#include <cstdint>
#include <string_view>

namespace belay::resident {

struct Redirection {
  std::string_view name;  // Of at most 63 bytes.
  uintptr_t original;     // A slot that is bound to any other function is somebody else's, and is left alone.
  uintptr_t hook;
};

// For good, in all libraries but this one. It needs the fault handler. False if some library was still being
// loaded, so that it is worth another try.
bool redirect_imports(const Redirection& redirection);

// Changes whenever a library is loaded.
uint64_t libraries_ever_loaded();

}  // namespace belay::resident
