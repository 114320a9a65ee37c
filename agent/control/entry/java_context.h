#pragma once

// The natives that attach labels and trace ids to a thread's samples: ours, and those of Grafana's fork of
// async-profiler.

#include <jni.h>

namespace belay::control {

// Binds those of them that the class declares.
void bind_context_natives(JNIEnv* jni, jclass type);

// Whether the object's class declares the fork's natives, and so expects their values in JFR. If so, labels
// are passed on to Pyroscope's agent from now on.
bool greet_grafana_fork(JNIEnv* jni, jobject object);

}  // namespace belay::control
