#pragma once

#include "agent/cli/target/process.h"
#include "agent/options/options.h"

namespace belay::cli {

// For `fdtransfer`. Starts a process that opens, with this one's rights, the perf events that the options ask
// for on threads of that JVM, and /proc/kallsyms for their frames. It serves the JVM only while that is the
// user who made the `connection`, and ends when the returned socket is closed.
Outcome<Descriptor> start_perf_helper(const Process& jvm, int connection, const options::Options& options);

}  // namespace belay::cli
