#pragma once

// Guarantees that no model misses when they are taken away.

#include "stress/models/checker.h"

namespace belay::models {

struct SpareOrder {
  const char* file;
  const char* text;  // Part of the line.
  Operation operation;
  uint8_t guarantees;
  const char* reason;
};

inline constexpr SpareOrder kSpareOrders[] = {
    {"x", "x", Operation::kLoad, 0, ""},
};

}  // namespace belay::models
