#pragma once

#include <jni.h>

#include "agent/hotspot/layout.h"
#include "safety/result.h"

namespace belay::hotspot {

// Calls through a class of our own into native code, and checks the names and the line that a walk finds.
Status walk_known_stack(JNIEnv* jni, const Layout& layout);

}  // namespace belay::hotspot
