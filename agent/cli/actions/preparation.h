#pragma once

#include <string>
#include <vector>

#include "agent/cli/actions/destination.h"
#include "agent/cli/attach/agent.h"
#include "agent/cli/target/debuginfod.h"

namespace belay::cli {

// What every action on a profiler begins with. None of it touches the target.
struct Preparation {
  Process jvm;
  Destination destination;
  std::vector<options::Item> items;  // With paths that mean to the JVM what they meant here.

  wire::Command command(const std::string& action) const {
    wire::Command command{.items = items};
    command.items.insert(command.items.begin(), {action});
    return command;
  }
  // Destination::share, after which `start` and later commands name the file that it took.
  Outcome<Descriptor> share_destination(wire::Command& start, TemporaryFile& created, Console& console);
};

Outcome<Preparation> prepare(const Invocation& call);

// Connects, and lets `converse` talk to the library. Interrupts are deferred for as long as that lasts.
template <typename Converse>
Outcome<Answer> with_agent(const Invocation& call, const Preparation& prepared, Console& console,
                           Converse converse) {
  if (call.options.starts()) supply_symbols(prepared.jvm, console);
  const DeferredInterrupts deferred;
  const Outcome<Attachment> attachment = Attachment::open(prepared.jvm, call.patience);
  if (!attachment) return attachment.error();
  Outcome<Agent> agent = Agent::connect(*attachment, call, console);
  if (!agent) return agent.error();
  return converse(*agent);
}

}  // namespace belay::cli
