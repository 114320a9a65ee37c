#pragma once

// What sysfs and tracefs say of events. Each error completes "Event NAME is not available: ".

#include <string_view>

#include "agent/perf/event.h"

namespace belay::perf {

// `path` is GROUP/NAME.
Status read_tracepoint(const KernelFolders& folders, std::string_view path, Event& event);
Status read_pmu(const KernelFolders& folders, std::string_view pmu, std::string_view terms, Event& event);

}  // namespace belay::perf
