#pragma once

#include <functional>

#include "agent/cli/actions/destination.h"
#include "agent/cli/actions/invocation.h"
#include "agent/cli/attach/agent_connection.h"

namespace belay::cli {

// What every action on the library in a JVM begins with. Preparing one does not touch the target.
struct ProfilerRequest {
  static Outcome<ProfilerRequest> prepare(const Invocation& call, Console& console);

  // Connects, and lets `converse` talk to the library. Interrupts are deferred for as long as that lasts.
  Outcome<Answer> with_agent(const std::function<Outcome<Answer>(AgentConnection&)>& converse) const;
  Outcome<Answer> ask(AgentConnection& agent, const std::string& action) const;
  // With `own_file`, the JVM gets the destination to write to. A new file does not outlast a refused start.
  Outcome<Answer> start(AgentConnection& agent, bool own_file,
                        std::optional<std::chrono::milliseconds> lease = {});
  Outcome<> save(const std::string& profile);

  const Invocation& call;
  Console& console;
  Process jvm;
  Destination destination;
  std::vector<options::Item> items;  // With paths and times that mean to the JVM what they meant here.
};

}  // namespace belay::cli
