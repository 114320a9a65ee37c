#pragma once

#include <csignal>

namespace belay {

// Recovers from a SIGSEGV or SIGBUS that a guarded read or contained work raised. For any other it returns
// false and leaves the context untouched. Signal-safe.
bool handle_fault(const siginfo_t& info, void* context);

}  // namespace belay
