#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "agent/control/output/output_file.h"
#include "agent/options/options.h"

namespace belay::control {

// Messages that no client is there to receive: they go to `log=`, or to the JVM's stderr. Writing never
// blocks.
class Log {
 public:
  Log() = default;
  explicit Log(const options::Options& options) : path_(options.log), level_(options.loglevel) {}

  void write(options::LogLevel level, std::string_view text);
  // For trouble that is noticed again and again.
  void warn_unless_repeated(const std::string& text);
  // Gives what was written a few seconds to get out.
  void wait() const;

 private:
  std::string path_;
  options::LogLevel level_ = options::LogLevel::kInfo;
  std::shared_ptr<OutputFile> file_;
  std::string last_warning_;
};

// To stderr, and waits for it.
void log_error(std::string_view text);

}  // namespace belay::control
