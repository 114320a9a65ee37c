#pragma once

#include <algorithm>

#include "stress/harness/scenario.h"

namespace belay::stress {

// A stretch of CPU time that is sampled every millisecond. On a shared core, ticks can miss a thread for a
// while, and that time goes to its next stack. So only a long stretch can be held to 5%.
struct Burn {
  explicit Burn(const Lab& lab) : millis(lab.size(300, 3000)) {}

  void require_sampled(std::string_view what, double samples) const {
    require_near(what, samples, millis, std::max(millis / 20.0, 150.0));
  }

  int millis;
};

}  // namespace belay::stress
