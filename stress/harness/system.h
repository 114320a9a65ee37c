#pragma once

// What this machine has. Each function skips the scenario if the thing is missing.

#include <string>
#include <string_view>

#include "stress/harness/check.h"

namespace belay::stress {

std::string find_program(std::string_view name);  // In PATH.
std::string find_system_library(std::string_view name);
std::string system_loader();  // ld.so
void skip_without_perf_events();

// The event that samples most often here: timers fire only at the kernel's tick. It never skips.
std::string finest_cpu_event();
// A perf event for sessions of all events, as flags or as options that end in a comma. Empty without perf
// events.
Words counter_flags();
std::string counter_options();

}  // namespace belay::stress
