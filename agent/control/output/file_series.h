#pragma once

#include <atomic>
#include <ctime>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "agent/control/output/output_file.h"
#include "agent/control/output/sweep/sweeper.h"
#include "agent/options/options.h"

namespace belay::control {

// The files that one `file=` pattern gives: one, or one for each period of a loop. Thread-safe.
class FileSeries : public std::enable_shared_from_this<FileSeries> {
 public:
  explicit FileSeries(const options::Options& options)
      : pattern_(options.file), loops_(options.starts() && options.loop), keep_(options.keep) {}

  // %n goes on from the files that are there. The pattern must expand.
  std::shared_ptr<OutputFile> open_first(std::optional<FileId> unless);
  std::shared_ptr<OutputFile> open_next();

  // Before the session starts. The sweeper hears of each complete file.
  void report_to(std::shared_ptr<Sweeper> sweeper) { sweeper_ = std::move(sweeper); }

  // What to do once the latest file is complete. Only then may it push the oldest out, for `keep`.
  OutputFile::Action on_complete();

 private:
  struct Kept {
    std::string name;
    struct stat status;
  };

  std::string path_of(uint64_t sequence, time_t time) const;
  OutputFile::Mode mode() const;
  std::shared_ptr<OutputFile> marked(std::shared_ptr<OutputFile> file) const;
  void keep(uint64_t sequence, const std::string& name);

  const std::string pattern_;
  const bool loops_;
  const uint32_t keep_;
  std::shared_ptr<Sweeper> sweeper_;
  std::atomic<uint64_t> sequence_{0};
  std::mutex mutex_;
  std::map<uint64_t, Kept> kept_;  // By sequence number.
};

}  // namespace belay::control
