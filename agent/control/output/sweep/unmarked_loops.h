#pragma once

#include "agent/profile/blackbox/place.h"

namespace belay::control {

// Release 0.1.0 marked no loop files. This marks those of its JFR files that can be nothing else.
void adopt_unmarked_loops(const profile::Folder& folder, uid_t owner);

}  // namespace belay::control
