#pragma once

// What must hold before the command touches a process. None of these has any effect on it.

#include <string>

#include "agent/cli/base/failure.h"
#include "agent/cli/target/process.h"
#include "agent/cli/terminal/waiting.h"

namespace belay::cli {

// It is alive, is not stopped, and is this user's to attach to.
Outcome<> check_reachable(const Process& process);

// It is a HotSpot JVM that has finished starting. Waits for one that may be on its way.
Outcome<> await_hotspot(const Process& process, Deadline deadline);

Outcome<> check_attach_allowed(const Process& jvm);

// SIGQUIT will start its attach listener, and will neither kill it nor make it print a thread dump.
Outcome<> check_safe_to_signal(const Process& jvm);

// The path of its libjvm.so, or empty.
std::string libjvm_of(const Process& process);

}  // namespace belay::cli
