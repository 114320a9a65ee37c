#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <vector>

#include "agent/profile/model/model.h"

namespace belay::profile {

// A recording's samples of a snapshot metric, such as its process's heap at the recording's end. Those of one
// process do not add up: the last replace the others.
struct Snapshot {
  Metric metric;
  Info recording;
  std::vector<Sample> samples;
  // It still replaces others. Until a merge it also keeps its samples, for a selection of its period.
  bool replaced = false;

  uint64_t end() const { return recording.start_wall_ns + recording.duration_ns; }

  // JVMs in containers often share a pid. Those that run side by side are told apart by their periods: one
  // file of a loop begins a moment before the last is closed, and dumps of a session begin together.
  bool replaces(const Snapshot& other) const {
    constexpr uint64_t kLongestOverlap = 1'000'000'000;
    const Info& earlier = other.recording;
    const auto process = [](const Info& info) { return std::tie(info.pid, info.jvm, info.service); };
    if (recording.pid == 0 || process(recording) != process(earlier)) return false;
    if (metric != other.metric || end() <= other.end()) return false;
    return recording.start_wall_ns == earlier.start_wall_ns ||
           recording.start_wall_ns + std::min(kLongestOverlap, earlier.duration_ns / 2) >= other.end();
  }
};

}  // namespace belay::profile
