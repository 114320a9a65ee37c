#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "agent/profile/readers/jfr/description.h"
#include "safety/result.h"

namespace belay::profile::jfr {

// Which events a file holds, over all its chunks. With `jfrsync`, two recorders write one file.
class Inventory {
 public:
  // After the chunk's samples have been read. `read_types` are the ids of the types that give samples.
  void add(Description& chunk, const std::set<uint64_t>& read_types);
  // Gives the profile its events, the most telling first, and names the samples that were not read. It fails
  // if there is nothing to show, and no sign that the process was being profiled.
  Result<Notes> finish(Profile& profile);

 private:
  struct Entry {
    bool empty;
    Recorder recorder;
    EventInfo event;
  };
  using Counts = std::map<std::string, uint64_t>;

  std::vector<Entry> entries_;
  Counts unread_samples_;
  Counts other_events_;
  bool own_ = false;
};

}  // namespace belay::profile::jfr
