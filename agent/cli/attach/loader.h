#pragma once

#include <string>

#include "agent/cli/attach/attach.h"
#include "agent/cli/base/failure.h"

namespace belay::cli {

struct Greeting {
  wire::Connection connection;
  wire::Hello hello;
};

// Has the JVM load the library, which calls back. An empty `libpath` is the one installed with this command.
// For a start, this build answers unless another is busy; otherwise whichever build holds the data does.
Outcome<Greeting> load_agent(const Attachment& attachment, const std::string& libpath, bool to_start);

// Why a connection to the library failed, in the user's terms.
Failure explain(const Attachment& attachment, const wire::Failure& failure);

}  // namespace belay::cli
