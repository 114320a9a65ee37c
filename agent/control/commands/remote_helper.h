#pragma once

#include <memory>

#include "agent/perf/helper.h"
#include "agent/wire/wire.h"

namespace belay::control {

// The helper that the command passes after a start with `fdtransfer`. Null if it passes none.
std::shared_ptr<perf::Helper> receive_helper(wire::Connection& command);

}  // namespace belay::control
