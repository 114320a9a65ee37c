#pragma once

// The Java classes that want to know whether a session runs: each loader's belay.SpanPort and
// one.profiler.Recording. Both have a static int `state`, which is all that they read while none does.

#include <jni.h>

#include <cstdint>

namespace belay::resident {

// As in ResidentTable.
jint adopt_span_client(JNIEnv* jni, jclass type);
void want_spans(JNIEnv* jni, uint64_t threshold);

}  // namespace belay::resident
