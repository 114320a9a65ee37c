#pragma once

// What another process's HotSpot says of itself, read from its memory. That does not stop the JVM, but needs
// the right to trace it, without which these give nothing.

#include <optional>
#include <string_view>

#include "agent/cli/target/process.h"

namespace belay::cli {

// A boolean -XX flag, however it was set. Nothing if there is no such flag.
std::optional<bool> read_live_flag(const Process& jvm, std::string_view name);

// Checks the JVM's layout as the library does at a start, and gives its Java version.
std::optional<Result<int>> check_live_layout(const Process& jvm);

}  // namespace belay::cli
