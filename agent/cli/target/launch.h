#pragma once

// How a JVM was launched, from what any process of its user can read.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/cli/target/process.h"

namespace belay::cli {

// A text counter of the JVM's hsperfdata file. Empty if it publishes none.
std::string perf_counter(const Process& jvm, std::string_view name);
std::optional<std::string> find_perf_counter(std::string_view file, std::string_view name);

// Whether a boolean -XX flag is switched on by the command line, the option variables or the files they name.
bool launched_with(const Process& jvm, std::string_view flag);

// The main class, module, jar or source file, and then its arguments.
std::string java_command(const Process& jvm);
std::string java_command_in(const std::vector<std::string>& command_line);

}  // namespace belay::cli
