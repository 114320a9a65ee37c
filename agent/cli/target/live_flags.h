#pragma once

#include <optional>
#include <string_view>

#include "agent/cli/target/process.h"

namespace belay::cli {

// A boolean -XX flag, read from the JVM's own table in its memory, however the flag was set. It does not stop
// the JVM, but needs the right to trace it. Nothing if that is missing or there is no such flag.
std::optional<bool> read_live_flag(const Process& jvm, std::string_view name);

}  // namespace belay::cli
