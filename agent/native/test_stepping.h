#pragma once

// The tests' ways to stop at every instruction, and to learn the true stack there.

#include <gtest/gtest.h>

#include <functional>
#include <vector>

#include "agent/native/rule.h"
#include "safety/safe_access.h"
#include "safety/test_signals.h"

namespace belay::native {

inline constexpr size_t kMostFrames = 200;

// Each frame's pc and sp.
using Frames = std::vector<std::pair<uintptr_t, uintptr_t>>;
using Visitor = std::function<void(ucontext_t&)>;

}  // namespace belay::native

#include BELAY_FOR_PROCESSOR(test_stepping)  // IWYU pragma: export
