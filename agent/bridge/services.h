#pragma once

#include <dlfcn.h>

#include <functional>

#include "agent/bridge/fields.h"
#include "agent/plumbing/words.h"
#include "safety/result.h"

// libunwind's names are macros for the processor's own, so a name is expanded before it is quoted.
#define BELAY_QUOTE(text) #text
#define BELAY_EXPAND_AND_QUOTE(text) BELAY_QUOTE(text)
#define BELAY_LOOK_UP(name) \
  reinterpret_cast<decltype(&(name))>(dlsym(RTLD_DEFAULT, BELAY_EXPAND_AND_QUOTE(name)))

namespace belay::bridge {

// From a request to its answer, as fields.h lists them.
using Service = std::function<Fields(const Fields& request)>;

Result<Service> open_curl();
Result<Service> open_debuginfod();
Result<Service> open_libunwind();
Result<Service> open_users();

inline Status load(const char* library) {
  if (dlopen(library, RTLD_LAZY | RTLD_GLOBAL) == nullptr) return Error{dlerror()};
  return Ok{};
}

template <typename Integer>
Integer number(const std::string& field) {
  return to_integer<Integer>(field).value_or(0);
}

}  // namespace belay::bridge
