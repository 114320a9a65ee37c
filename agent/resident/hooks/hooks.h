#pragma once

// Jumps at the entries of functions in libjvm, which is how JDK 8 reports allocations. The function still
// runs. A hook needs no signal, and is never withdrawn.

#include <jvmti.h>

namespace belay::resident {

// For the active backend's worker. Null, or why it cannot be done.
const char* hook_function(jvmtiEnv* jvmti, JNIEnv* jni, void* function);

}  // namespace belay::resident
