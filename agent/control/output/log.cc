#include "agent/control/output/log.h"

#include "agent/plumbing/formatted.h"

namespace belay::control {

void Log::write(options::LogLevel level, std::string_view text) {
  if (level < level_) return;
  if (file_ == nullptr || (file_->failure() && file_->settled())) {
    file_ = path_.empty() ? OutputFile::standard(STDERR_FILENO)
                          : OutputFile::open(path_, OutputFile::Mode::kAppend);
  }
  file_->append(formatted("[{}] {}\n", options::name_of(level), text));
}

void Log::warn_unless_repeated(const std::string& text) {
  if (std::exchange(last_warning_, text) != text) write(options::LogLevel::kWarn, text);
}

void Log::wait() const {
  if (file_ != nullptr) (void)file_->wait();
}

void log_error(std::string_view text) {
  Log log;
  log.write(options::LogLevel::kError, text);
  log.wait();
}

}  // namespace belay::control
