#include "agent/cli/terminal/screen.h"

#include <sys/ioctl.h>

#include "agent/cli/terminal/console.h"

namespace belay::cli {
namespace {

// Both also switch wrapping, for characters that take two columns.
constexpr std::string_view kEnterOwnScreen = "\033[?1049h\033[?7l";
constexpr std::string_view kLeaveOwnScreen = "\033[?7h\033[?1049l";
constexpr std::string_view kClear = "\033[H\033[J";

// The first lines of a text, each cut to so many characters.
std::string cropped(std::string_view text, size_t rows, size_t columns) {
  std::string out;
  size_t column = 0;
  for (const char byte : text) {
    if (rows == 0) break;
    const bool starts_character = (byte & 0xC0) != 0x80;
    column = byte == '\n' ? 0 : column + (starts_character ? 1 : 0);
    if (column <= columns) out += byte;
    if (byte == '\n') --rows;
  }
  return out;
}

}  // namespace

Screen::Screen() : is_terminal_(tcgetpgrp(STDOUT_FILENO) == getpgrp()) {
  if (!is_terminal_) return;
  write_all(STDOUT_FILENO, kEnterOwnScreen);
  termios mode{};
  if (tcgetattr(STDIN_FILENO, &mode) != 0) return;
  keyboard_before_ = mode;
  mode.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
  // Suspending or killing the command from the keyboard would leave the terminal like this.
  mode.c_cc[VSUSP] = mode.c_cc[VQUIT] = _POSIX_VDISABLE;
  tcsetattr(STDIN_FILENO, TCSANOW, &mode);
}

Screen::~Screen() {
  if (keyboard_before_) tcsetattr(STDIN_FILENO, TCSAFLUSH, &*keyboard_before_);
  if (is_terminal_) write_all(STDOUT_FILENO, kLeaveOwnScreen);
}

Outcome<> Screen::show(std::string_view page, std::string_view footer) const {
  if (!is_terminal_) return page.empty() ? Outcome<>(Ok{}) : print(printable_lines(page) + "\n");
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0) size = {.ws_row = 40, .ws_col = 160};
  return print(
      formatted("{}{}{}", kClear, cropped(printable_lines(page), size.ws_row - 1, size.ws_col), footer));
}

}  // namespace belay::cli
