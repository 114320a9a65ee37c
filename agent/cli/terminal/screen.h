#pragma once

#include <termios.h>

#include <optional>
#include <string_view>

#include "agent/cli/base/failure.h"

namespace belay::cli {

// Standard output as one page that is replaced again and again. Where it is no terminal, the pages follow
// each other. The terminal is as it was once this goes.
class Screen {
 public:
  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  Outcome<> show(std::string_view page, std::string_view footer) const;
  // What to read keys from, one at a time; -1 when there is no keyboard.
  int keyboard() const { return keyboard_before_ ? STDIN_FILENO : -1; }

 private:
  bool is_terminal_;
  std::optional<termios> keyboard_before_;
};

}  // namespace belay::cli
