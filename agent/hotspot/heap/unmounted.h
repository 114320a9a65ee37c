#pragma once

// What a virtual thread that has no carrier leaves in the heap. It may be mounted again at any time.

#include <cstdint>

#include "agent/hotspot/layout.h"

namespace belay::hotspot {

// Each `thread` is the address of a java.lang.VirtualThread.

// It changes when the thread has run and stopped elsewhere, and when a collection has touched its frames.
// Zero if the thread is mounted or has no frames.
uint64_t hash_frozen_frames(const Layout& layout, Address thread);

// From JDK 24: the ObjectMonitor for which it gave up its carrier, or zero.
Address monitor_awaited_by(const Layout& layout, Address thread);

// From JDK 24: whether it took this object's lock with no contention, and so is not named in its monitor.
bool has_locked_lightly(const Layout& layout, Address thread, Address object);

}  // namespace belay::hotspot
