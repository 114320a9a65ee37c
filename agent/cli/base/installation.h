#pragma once

#include <string>
#include <string_view>

#include "agent/cli/base/failure.h"

namespace belay::cli {

// The path of a file that was installed with this command: in ../lib, or else beside it.
Outcome<std::string> installed_file(std::string_view name);

}  // namespace belay::cli
