#pragma once

#include <csignal>
#include <string>
#include <vector>

#include "agent/cli/base/failure.h"

namespace belay::cli {

// Runs a command in this one's place: with its streams, its environment and its signals. While it exists,
// those signals do not end this process, which has a profile to save.
class ChildCommand {
 public:
  ChildCommand();
  ChildCommand(const ChildCommand&) = delete;
  ChildCommand& operator=(const ChildCommand&) = delete;
  ~ChildCommand();

  // Gives the status as a shell does: 128 plus the signal that ended it. If it cannot be run, the failure has
  // a shell's 126 or 127.
  Outcome<int> run(std::vector<std::string> words) const;

 private:
  int wait_for(pid_t pid) const;

  sigset_t relayed_{};
  sigset_t before_{};
};

}  // namespace belay::cli
