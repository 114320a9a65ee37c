#pragma once

#include <csignal>

namespace belay {

// Recovers from a SIGSEGV or SIGBUS that a guarded read or contained work raised. For any other it returns
// false and leaves the context untouched. Signal-safe.
bool handle_fault(const siginfo_t& info, void* context);

// For programs that own their signals, such as tests and the command: installs handle_fault, and gives all
// other faults the default action. In a JVM the resident installs it instead, and chains.
void install_standalone_fault_handler();

}  // namespace belay
