#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace belay::cli {

struct AttachReply {
  int code = 0;
  std::string text;

  // A line with the code, then the text.
  static std::optional<AttachReply> parse(std::string_view reply);
  // For `load`. From JDK 21 the code is 0 even when the library could not be opened.
  bool agent_loaded() const;
};

}  // namespace belay::cli
