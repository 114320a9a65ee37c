#pragma once

#include "agent/cli/push/state.h"

namespace belay::cli::pushing {

struct ClosedFile {
  std::string key;  // Of its recording, under any name.
  std::string path;
  struct stat status{};

  uint64_t size() const { return static_cast<uint64_t>(status.st_size); }
};

// Finds the recordings in a folder that are still to be sent, and keeps a position for each that it sees.
class WatchedFolder {
 public:
  WatchedFolder(std::string path, State& state, Console console)
      : path_(std::move(path)), state_(state), console_(std::move(console)) {
    console_.skip_repeated_logs();
  }

  // Oldest first. With `settled_only`, a file must be as it was at the last look, since one that is being
  // copied has no lock. The recording whose key is `in_memory` is not missed if its file has gone.
  Outcome<std::vector<ClosedFile>> unsent(bool settled_only, const std::string& in_memory);

  const std::string& path() const { return path_; }
  size_t unreadable_files() const { return unreadable_; }

 private:
  struct Seen {
    struct stat status{};
    std::string key;  // Empty if it is no recording.
    bool closed = false;
  };

  Seen examine(const std::string& path, const struct stat& status);
  Outcome<> note_present(const ClosedFile& file);
  void note_absent(const std::map<std::string, ClosedFile>& present, const std::string& in_memory);

  std::string path_;
  State& state_;
  Console console_;
  std::map<std::string, Seen> seen_;  // By path.
  size_t unreadable_ = 0;
};

}  // namespace belay::cli::pushing
