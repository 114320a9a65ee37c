#pragma once

// How options reach the library through a program's environment.

#include <string>
#include <string_view>

#include "agent/plumbing/formatted.h"

namespace belay::wire {

inline constexpr const char* kJvmVariable = "JAVA_TOOL_OPTIONS";
inline constexpr const char* kPreloadVariable = "ASPROF_COMMAND";

// For kJvmVariable, which the JVM splits at spaces, outside quotes of either kind. It knows no escapes.
inline std::string agent_word(std::string_view library, std::string_view options) {
  std::string quoted = "\"";
  for (const char c : formatted("-agentpath:{}={}", library, options))
    quoted += c == '"' ? R"("'"'")" : std::string(1, c);
  return quoted + '"';
}

}  // namespace belay::wire
