#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace belay::options {

// The folders that exist and that the pattern's files may be in, for any pid, time and number.
std::vector<std::string> folders_of_pattern(std::string_view pattern);

}  // namespace belay::options
