#pragma once

// Finding and deleting the files that Belay may delete. Any of these calls may block.

#include <cstdint>
#include <string>
#include <unordered_set>
#include <vector>

#include "agent/plumbing/descriptor.h"
#include "agent/profile/blackbox/place.h"
#include "safety/result.h"

namespace belay::control {

struct OwnFile {
  std::string path;
  uint64_t bytes = 0;      // What it occupies.
  uint64_t written = 0;    // In nanoseconds since 1970.
  uint64_t signature = 0;  // Changes when the file does.
  bool is_blackbox = false;

  bool in_use() const;
  // False if it is in use or has changed. True also if another JVM was quicker.
  Result<bool> remove() const;
};

// Remembers what it has recognised, so that a file is read once and not at each sweep.
class Survey {
 public:
  struct Wanted {
    bool loop_files = false;
    bool blackboxes = false;
    uid_t owner = 0;
  };

  void add(const profile::Folder& folder, Wanted wanted, std::vector<OwnFile>& files);
  // Forgets the files that it has not seen since the last call.
  void end_round() { earlier_ = std::exchange(seen_, {}); }

 private:
  std::unordered_set<uint64_t> earlier_;
  std::unordered_set<uint64_t> seen_;
};

}  // namespace belay::control
