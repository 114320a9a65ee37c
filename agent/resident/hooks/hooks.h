#pragma once

// The hooks that the resident installs for good, at the request of the active backend's worker. Those that
// return text return null, or why it cannot be done.

#include "agent/resident/tables.h"

namespace belay::resident {

// A jump at the entry of a function in libjvm, which is how JDK 8 reports allocations. The function still
// runs, and the hook needs no signal.
const char* hook_function(jvmtiEnv* jvmti, JNIEnv* jni, void* function);

// A jump near the entry of any function, which needs no pause. The function runs on as it would have.
const char* probe_function(void* function, size_t size);

// Unsafe.park is bound once: each rebinding leaks a compiled wrapper (JDK-8369219), and a parked thread keeps
// the hook's frame for any length of time.
const char* hook_park(JNIEnv* jni, const void* context, NativeFunctionOf native_function_of);

// The hook on pthread_create lets a new thread tell the active backend of itself.
void hook_thread_births();

// The hooks on the allocator and mmap, and those on pthread's locks. Each set is installed for its first
// watch.
const char* watch_native_memory(NativeMemoryWatch* watch);
const char* watch_native_locks(const NativeLockWatch* watch);

}  // namespace belay::resident
