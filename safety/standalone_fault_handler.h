#pragma once

#include "safety/containment.h"
#include "safety/fault_handler.h"
#include "safety/platform/loaded_code.h"

namespace belay {

// For programs that own their signals: installs handle_fault, and gives all other faults the default action.
inline void install_standalone_fault_handler() {
  set_c_library(c_library_code());
  struct sigaction action{};
  action.sa_sigaction = [](int signal, siginfo_t* info, void* context) {
    if (handle_fault(*info, context)) return;
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  };
  action.sa_flags = SA_SIGINFO;
  sigfillset(&action.sa_mask);
  sigaction(SIGSEGV, &action, nullptr);
  sigaction(SIGBUS, &action, nullptr);
}

}  // namespace belay
