#pragma once

#include <chrono>
#include <set>
#include <string>
#include <string_view>

#include "agent/cli/base/failure.h"
#include "agent/options/options.h"

namespace belay::cli {

// printable(), for text of several lines that another process chose: line ends and tabs stay.
std::string printable_lines(std::string_view text);

// "10 seconds", "1.5 seconds"
std::string in_seconds(std::chrono::nanoseconds time);

// To stdout.
Outcome<> print(std::string_view text);
Outcome<> print_reply(std::string_view text);  // From the JVM: as whole, printable lines.

// Everything that goes to stderr. A progress line is shown only on a terminal, and gives way to other lines.
class Console {
 public:
  Console() = default;
  explicit Console(const options::Options& options) : level_(options.loglevel), quiet_(options.quiet) {}

  void say(std::string_view line);  // Unless quiet.
  void log(options::LogLevel level, std::string_view text);
  void log_each(options::LogLevel level, const std::vector<std::string>& lines);
  void skip_repeated_logs() { skips_repeats_ = true; }
  void report(const Failure& failure);

  void show_progress(std::chrono::nanoseconds elapsed, std::chrono::nanoseconds total);
  void clear_progress();

 private:
  void write_line(std::string_view line);

  options::LogLevel level_ = options::LogLevel::kInfo;
  bool quiet_ = false;
  bool progress_shown_ = false;
  bool skips_repeats_ = false;
  std::set<std::string> logged_;
};

}  // namespace belay::cli
