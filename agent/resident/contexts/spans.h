#pragma once

// The natives of belay.Span, and of async-profiler's Span.

#include <atomic>

#include "agent/resident/tables.h"

namespace belay::resident {

inline constinit std::atomic<uint64_t> span_threshold{kNoSpans};

// False if the class is neither one's.
bool bind_span_natives(JNIEnv* jni, jclass type);

}  // namespace belay::resident
