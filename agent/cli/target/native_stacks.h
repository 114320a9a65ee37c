#pragma once

#include <chrono>
#include <string>

#include "agent/cli/base/failure.h"
#include "agent/cli/target/process.h"

namespace belay::cli {

// The native stack of every thread, by ptrace, so it needs no help from a process that is stuck. Threads
// are stopped one at a time, and none stays stopped, whatever happens to this command.
Outcome<std::string> native_stacks(const Process& process, std::chrono::nanoseconds patience);

}  // namespace belay::cli
