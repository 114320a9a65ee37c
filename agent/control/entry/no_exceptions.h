#pragma once

#include "safety/containment.h"

namespace belay::control {

// What this library does in place of throwing. Contained work survives it.
[[noreturn]] inline void fault() {
  give_up();
  for (;;) *static_cast<volatile char*>(nullptr) = 0;
}

}  // namespace belay::control
