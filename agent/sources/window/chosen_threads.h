#pragma once

// The threads that the application chooses for `filter`. The choice is kept in the thread's storage in the
// resident's JVMTI environment, where it outlasts sessions and backends and ends with the thread. Capture has
// a copy by kernel id, which is right while a session with `filter` runs.

#include "agent/sources/host.h"

namespace belay::sources {

// On any Java thread. False unless `thread` is a platform thread that has started and not ended.
bool store_choice(jvmtiEnv* jvmti, JNIEnv* jni, jthread thread, bool chosen);
// After that. Null is the calling thread.
void copy_choice(const Host& host, JNIEnv* jni, jthread thread, bool chosen);

// For the worker, once it hears of the ends of threads.
Status copy_all_choices(const Host& host);

}  // namespace belay::sources
