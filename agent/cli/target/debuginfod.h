#pragma once

// Debug files from the servers in DEBUGINFOD_URLS. Only the command asks them, and never the JVM.

#include <string>

#include "agent/cli/target/process.h"
#include "agent/cli/terminal/console.h"

namespace belay::cli {

// The path of the file for a raw build id, in the user's cache. Empty if no server is named or has it.
std::string fetch_debug_file(const std::string& build_id);

// Leaves the symbols of the JVM's stripped libraries in its /tmp, where the library looks for them. A failure
// costs only names, and is logged.
void supply_symbols(const Process& jvm, Console& console);

}  // namespace belay::cli
