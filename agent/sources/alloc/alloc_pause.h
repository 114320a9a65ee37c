#pragma once

#include <functional>

#include "agent/sources/host.h"

namespace belay::sources {

// For the worker. Runs `work` on the JVM's own thread at a safepoint, where no Java thread is in Java code or
// in the JVM, and none can end. It may call neither JNI nor JVMTI.
Status run_in_pause(const Host& host, const std::function<void()>& work);

}  // namespace belay::sources
