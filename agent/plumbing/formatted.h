#pragma once

#include <fmt/core.h>

#include <string>

namespace belay {

std::string formatted_from(fmt::string_view pattern, fmt::format_args arguments);

// fmt::format. Its body is compiled once, where the header-only library would add seconds to every file.
template <typename... Arguments>
std::string formatted(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
  return formatted_from(pattern, fmt::make_format_args(arguments...));
}

}  // namespace belay
