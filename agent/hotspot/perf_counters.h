#pragma once

#include <string_view>

#include "agent/hotspot/tables.h"

namespace belay::hotspot {

// Where the JVM keeps a 64-bit counter that jstat shows, such as sun.rt.safepoints. Zero if it has none, as
// with -XX:-UsePerfData. They are in a mapped file, so this and every read of one need the fault handler.
Address find_perf_counter(const Tables& tables, std::string_view name);

}  // namespace belay::hotspot
