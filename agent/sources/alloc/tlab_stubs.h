#pragma once

#include <string_view>

#include "agent/hotspot/vm.h"

namespace belay::sources {

// The bytes by which a stub is recognised.
struct StubShape {
  std::string_view opening;
  std::string_view before_slow_path;
};

// On JDK 8, but for G1, code from C1 gets new buffers without calling the JVM, and so is never sampled. This
// has its stubs jump to their slow paths for good, which is all that -XX:-FastTLABRefill leaves of them.
// Only at a safepoint, when no thread is in their fast paths. A stub that looks unusual is left alone.
void route_c1_refills_through_jvm(const hotspot::Vm& vm);

// The same for a JVM that is being launched. Its compiler thread makes the stubs too late for the first
// session.
void forbid_c1_refills(void* libjvm);

}  // namespace belay::sources
