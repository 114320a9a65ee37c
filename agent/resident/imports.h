#pragma once

// Redirects the calls that loaded libraries make to a function of another, through their import slots.

namespace belay::resident {

struct Redirection {
  const char* name;
  void* original;  // A slot that is bound to any other function is somebody else's hook, and is left alone.
  void* hook;
};

// For good. False if a library is still being loaded, so that it is worth another try. It takes the loader's
// lock on its list, and allocates nothing.
bool redirect_imports(const Redirection& redirection);

// Changes whenever a library is loaded.
unsigned long long libraries_ever_loaded();

}  // namespace belay::resident
