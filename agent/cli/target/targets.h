#pragma once

#include <string>

#include "agent/cli/base/failure.h"
#include "agent/cli/target/process.h"

namespace belay::cli {

// A pid; "jps", for the newest JVM; or the name of the one JVM with such a main class or jar.
Outcome<Process> find_target(const std::string& target);

// As 'belay ps' prints it.
std::string table_of_running_jvms();

// As jps prints it: a class without its package, or a file without its folder.
std::string short_name(const std::string& java_command);

}  // namespace belay::cli
