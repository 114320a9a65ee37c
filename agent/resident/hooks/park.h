#pragma once

// The hook on Unsafe.park. It is bound once: each rebinding leaks a compiled wrapper (JDK-8369219), and a
// parked thread keeps the hook's frame for any length of time.

#include "agent/resident/tables.h"

namespace belay::resident {

// For the active backend's worker. Null, or why it cannot be done.
const char* hook_park(JNIEnv* jni, const void* context, NativeFunctionOf native_function_of);

}  // namespace belay::resident
