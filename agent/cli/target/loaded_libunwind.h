#pragma once

#include <dlfcn.h>
#include <libunwind-ptrace.h>

// libunwind's names are macros for the target's own, so they are expanded before they are quoted.
#define BELAY_QUOTE(text) #text
#define BELAY_EXPAND_AND_QUOTE(text) BELAY_QUOTE(text)
#define BELAY_LOOK_UP(name) \
  reinterpret_cast<decltype(&(name))>(dlsym(RTLD_DEFAULT, BELAY_EXPAND_AND_QUOTE(name)))

namespace belay::cli {

// libunwind, loaded on demand, so that the command runs where it is not installed. Its static archives are no
// way round that: they are not position-independent, and replace the C++ runtime's unwinder.
struct Libunwind {
  bool loaded =
      dlopen("libunwind-" BELAY_EXPAND_AND_QUOTE(UNW_TARGET) ".so.8", RTLD_LAZY | RTLD_GLOBAL) != nullptr &&
      dlopen("libunwind-ptrace.so.0", RTLD_LAZY | RTLD_GLOBAL) != nullptr;

  decltype(&_UPT_accessors) ptrace_accessors = BELAY_LOOK_UP(_UPT_accessors);
  decltype(&_UPT_create) create_context = BELAY_LOOK_UP(_UPT_create);
  decltype(&_UPT_destroy) destroy_context = BELAY_LOOK_UP(_UPT_destroy);
  decltype(&unw_create_addr_space) create_space = BELAY_LOOK_UP(unw_create_addr_space);
  decltype(&unw_destroy_addr_space) destroy_space = BELAY_LOOK_UP(unw_destroy_addr_space);
  decltype(&unw_set_caching_policy) set_caching = BELAY_LOOK_UP(unw_set_caching_policy);
  decltype(&unw_init_remote) begin = BELAY_LOOK_UP(unw_init_remote);
  decltype(&unw_step) step = BELAY_LOOK_UP(unw_step);
  decltype(&unw_get_reg) get_register = BELAY_LOOK_UP(unw_get_reg);
  decltype(&unw_get_proc_name) get_name = BELAY_LOOK_UP(unw_get_proc_name);
  decltype(&unw_get_proc_info) get_function = BELAY_LOOK_UP(unw_get_proc_info);
};

}  // namespace belay::cli
