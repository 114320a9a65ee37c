#pragma once

#include <string>

#include "agent/cli/attach/agent_connection.h"

namespace belay::cli {

// Has the JVM load the library, and succeeds only when the library itself has called back. An empty `libpath`
// is the one installed with this command. For a start, this build answers unless another is busy; otherwise
// whichever build holds the data does.
Outcome<AgentConnection> load_agent(const Attachment& attachment, const std::string& libpath, bool to_start,
                                    Console& console);

}  // namespace belay::cli
