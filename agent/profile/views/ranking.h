#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "agent/profile/model/profile.h"
#include "agent/schema/output_settings.h"

namespace belay::profile {

// Where one event's samples fell, among those that pass the filters.
struct Ranking {
  struct Row {
    std::string name;
    uint64_t self = 0;
    uint64_t total = 0;     // With callees. A sample counts once, however deep the recursion.
    uint32_t hot_line = 0;  // Where most of `self` is; zero if unknown.
    // Which compiled code most of `self` may be anywhere in, if the JVM kept no positions. Otherwise empty.
    std::string compiled_unit;
  };

  uint64_t samples = 0;
  uint64_t whole = 0;
  // Each is sorted by `self`, and leaves out rows that have none. Whose self a sample is, `charge_of` says.
  // Spans have no stacks, so their names stand here.
  std::vector<Row> methods;
  std::vector<Row> classes;
  std::vector<Row> threads;
  std::vector<Row> labels;  // A sample counts in the row of each of its labels.
};

// By weight or, if not `weighted`, by count.
Ranking rank(const Profile& profile, const OutputSettings& settings, Metric metric, bool weighted);

}  // namespace belay::profile
