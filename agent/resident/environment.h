#pragma once

#include <jvmti.h>

#include <atomic>

namespace belay::resident {

// The resident's, from its first command on.
inline constinit std::atomic<jvmtiEnv*> environment{nullptr};

}  // namespace belay::resident
