#include "agent/cli/terminal/console.h"

#include <algorithm>

#include "agent/cli/files.h"

namespace belay::cli {
namespace {

constexpr std::string_view kEraseLine = "\r\033[K";
constexpr int64_t kBarWidth = 24;

}  // namespace

std::string printable(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if ((static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\t') || c == '\177') c = '?';
  }
  return result;
}

std::string padded(std::string_view text, size_t width) {
  return std::string(text) + std::string(width > text.size() ? width - text.size() : 1, ' ');
}

std::string in_seconds(std::chrono::nanoseconds time) {
  const int64_t millis = std::chrono::duration_cast<std::chrono::milliseconds>(time).count();
  std::string text = std::to_string(millis / 1000);
  if (millis % 1000 != 0) {
    text += "." + std::to_string(1000 + (millis % 1000)).substr(1);
    text.erase(text.find_last_not_of('0') + 1);
  }
  return text + " seconds";
}

Outcome<> print(std::string_view text) {
  if (write_all(STDOUT_FILENO, text)) return Ok{};
  return Failure{"Could not write to standard output: " + last_error(), "", wire::kCommandFailed};
}

void Console::say(std::string_view line) {
  if (!quiet_) write_line(line);
}

void Console::log(options::LogLevel level, std::string_view text) {
  if (level >= level_) write_line("[" + std::string(name_of(level)) + "] " + std::string(text));
}

void Console::report(const Failure& failure) {
  write_line("[ERROR] " + failure.cause);
  if (!failure.fix.empty()) write_line(failure.fix);
}

void Console::show_progress(std::chrono::nanoseconds elapsed, std::chrono::nanoseconds total) {
  // A job in the background would scribble over the prompt.
  if (quiet_ || tcgetpgrp(STDERR_FILENO) != getpgrp()) return;
  const auto filled = static_cast<size_t>(std::min(elapsed / (total / kBarWidth), kBarWidth));
  const auto left = std::chrono::ceil<std::chrono::seconds>(total - elapsed).count();
  write_all(STDERR_FILENO, std::string(kEraseLine) + "[" + std::string(filled, '#') +
                               std::string(kBarWidth - filled, '.') + "] " + std::to_string(left) +
                               " s left; Ctrl-C ends early and saves");
  progress_shown_ = true;
}

void Console::clear_progress() {
  if (std::exchange(progress_shown_, false)) write_all(STDERR_FILENO, kEraseLine);
}

void Console::write_line(std::string_view line) {
  clear_progress();
  write_all(STDERR_FILENO, printable(line) + (line.ends_with('\n') ? "" : "\n"));
}

}  // namespace belay::cli
