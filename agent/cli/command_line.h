#pragma once

#include "agent/cli/actions/invocation.h"

namespace belay::cli {

// `words` begins with the program's name.
Outcome<Invocation> parse_command_line(std::vector<std::string> words);

}  // namespace belay::cli
