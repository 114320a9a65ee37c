#include "agent/control/shared_state.h"

namespace belay::control {

SharedState& shared_state() {
  static constinit SharedState shared;
  return shared;
}

}  // namespace belay::control
