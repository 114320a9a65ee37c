#pragma once

// A command's course on the thread that received it, which does the waiting that the worker must not do.

#include <functional>

#include "agent/control/commands/request.h"
#include "agent/control/commands/worker.h"

namespace belay::control {

inline constexpr std::chrono::seconds kWorkerPatience{8};

// Opens the file that the JVM itself must write, if the request has none yet, runs the request, and waits
// until its files are written. `wanted` is asked on the worker at the last moment.
Reply carry_out(Worker& worker, Request request, std::function<bool()> wanted = nullptr);

// Turns a failure of the reply's writes into a failure of the reply.
void await_writes(Reply& reply);

}  // namespace belay::control
