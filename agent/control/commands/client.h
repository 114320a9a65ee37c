#pragma once

#include <functional>
#include <string>

#include "agent/control/commands/worker.h"

namespace belay::control {

// Connects back to the command that listens at `socket_path`, and serves it until it is done or gone; see
// wire.h. `on_handled` is called once, as soon as its first command has run or is known never to.
void serve_client(Worker& worker, const std::string& socket_path, const std::string& build,
                  const std::function<void()>& on_handled);

}  // namespace belay::control
