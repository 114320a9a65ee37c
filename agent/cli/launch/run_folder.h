#pragma once

#include <string>
#include <vector>

#include "agent/cli/terminal/console.h"
#include "agent/profile/model/profile.h"

namespace belay::cli {

// A private, temporary folder, in which each process of a run keeps a recording. It is removed with them.
class RunFolder {
 public:
  static Outcome<RunFolder> create();
  RunFolder(RunFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ~RunFolder();

  // What makes a process record here.
  std::string option_string(const std::vector<options::Item>& items) const;
  // The JVMs that are recording here now.
  std::vector<pid_t> writers() const;
  // All recordings as one run. Those that are damaged or unfinished get a note.
  Outcome<profile::Profile> merge() const;

 private:
  explicit RunFolder(std::string path) : path_(std::move(path)) {}

  std::vector<std::string> files() const;

  std::string path_;
};

}  // namespace belay::cli
