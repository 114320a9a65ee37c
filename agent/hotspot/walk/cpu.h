#pragma once

#if defined(__x86_64__)
#include "agent/hotspot/walk/frames_x86_64.h"     // IWYU pragma: export
#include "agent/hotspot/walk/lookahead_x86_64.h"  // IWYU pragma: export
#else
#error "Belay runs on x86-64 only"
#endif
