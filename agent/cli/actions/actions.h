#pragma once

#include "agent/cli/failure.h"
#include "agent/cli/invocation.h"
#include "agent/cli/terminal/console.h"

namespace belay::cli {

// session.cc
Outcome<> collect(const Invocation& call, Console& console);
Outcome<> start_session(const Invocation& call, Console& console);
Outcome<> ask_profiler(const Invocation& call, Console& console);  // stop, dump, status and the like.

// offline.cc
Outcome<> convert(const Invocation& call, Console& console);
Outcome<> diff(const Invocation& call, Console& console);
Outcome<> recover(const Invocation& call, Console& console);

Outcome<> top(const Invocation& call, Console& console);           // top.cc
Outcome<> list_jvms(const Invocation& call, Console& console);     // targets.cc
Outcome<> pass_through(const Invocation& call, Console& console);  // pass_through.cc
Outcome<> doctor(const Invocation& call, Console& console);        // doctor.cc

}  // namespace belay::cli
