#pragma once

// The library is slow to compile: include this only where JSON is written.

#include <nlohmann/json.hpp>
#include <string>

#include "agent/plumbing/text.h"

namespace belay::profile {

using Json = nlohmann::ordered_json;

// On one line, and safe both on a terminal and inside an HTML script element. Text that may be the JVM's
// modified UTF-8 must have been through to_utf8.
inline std::string json_text(const Json& value) {
  constexpr std::string_view kShortEscapes = "bfnrt\"\\";
  constexpr std::string_view kEscaped = "\b\f\n\r\t\"\\";
  const std::string dumped = value.dump(-1, ' ', false, Json::error_handler_t::replace);
  std::string text;
  for (size_t i = 0; i < dumped.size(); ++i) {
    // Every escape is spelled \uXXXX, as in the other formats.
    const size_t escape = dumped[i] == '\\' ? kShortEscapes.find(dumped[i + 1]) : kNowhere;
    if (escape != kNowhere) {
      text += unicode_escape(kEscaped[escape]);
      ++i;
    } else if (dumped[i] == '<') {
      text += unicode_escape('<');
    } else {
      text += dumped[i];
    }
  }
  return printable(text);
}

}  // namespace belay::profile
