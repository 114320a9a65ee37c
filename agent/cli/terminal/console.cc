#include "agent/cli/terminal/console.h"

#include <algorithm>

#include "agent/plumbing/text.h"

namespace belay::cli {
namespace {

constexpr std::string_view kEraseLine = "\r\033[K";
constexpr int64_t kBarWidth = 24;

}  // namespace

std::string printable_lines(std::string_view text) {
  std::string result;
  for (size_t end = 0; (end = text.find_first_of("\n\t")) != kNowhere; text.remove_prefix(end + 1))
    result.append(printable(text.substr(0, end))).push_back(text[end]);
  return result + printable(text);
}

std::string in_seconds(std::chrono::nanoseconds time) {
  return formatted("{} seconds", static_cast<double>(time / std::chrono::milliseconds(1)) / 1000);
}

Outcome<> print(std::string_view text) {
  if (write_all(STDOUT_FILENO, text)) return Ok{};
  return command_failed("Could not write to standard output: " + last_error());
}

Outcome<> print_reply(std::string_view text) {
  return print(printable_lines(text) + (text.empty() || text.ends_with('\n') ? "" : "\n"));
}

void Console::say(std::string_view line) {
  if (!quiet_) write_line(line);
}

void Console::log(options::LogLevel level, std::string_view text) {
  constexpr size_t kMostRemembered = 10'000;
  if (logged_.size() >= kMostRemembered) logged_.clear();
  if (skips_repeats_ && !logged_.emplace(text).second) return;
  if (level >= level_) write_line(formatted("[{}] {}", name_of(level), text));
}

void Console::log_each(options::LogLevel level, const std::vector<std::string>& lines) {
  for (const std::string& line : lines) log(level, line);
}

void Console::report(const Failure& failure) {
  if (!failure.cause.empty()) write_line("[ERROR] " + failure.cause);
  if (!failure.fix.empty()) write_line(failure.fix);
}

void Console::show_progress(std::chrono::nanoseconds elapsed, std::chrono::nanoseconds total) {
  // A job in the background would scribble over the prompt.
  if (quiet_ || tcgetpgrp(STDERR_FILENO) != getpgrp()) return;
  const auto filled = static_cast<size_t>(std::min(elapsed / (total / kBarWidth), kBarWidth));
  const auto left = std::chrono::ceil<std::chrono::seconds>(total - elapsed).count();
  write_all(STDERR_FILENO, formatted("{}[{:.<{}}] {} s left; Ctrl-C ends early and saves", kEraseLine,
                                     std::string(filled, '#'), kBarWidth, left));
  progress_shown_ = true;
}

void Console::clear_progress() {
  if (std::exchange(progress_shown_, false)) write_all(STDERR_FILENO, kEraseLine);
}

void Console::write_line(std::string_view line) {
  clear_progress();
  write_all(STDERR_FILENO, printable_lines(line) + (line.ends_with('\n') ? "" : "\n"));
}

}  // namespace belay::cli
