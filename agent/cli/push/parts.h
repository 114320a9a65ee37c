#pragma once

#include <chrono>
#include <vector>

#include "agent/profile/writers/protobuf/excerpt.h"

namespace belay::cli::pushing {

// A recording's samples in a fixed order, by event and then by time, so that one number says how many were
// sent, whatever the size of the parts.
class Parts {
 public:
  // Receivers keep one time for each part, so this is how finely they can show a period.
  static constexpr std::chrono::seconds kPeriod{15};
  // Pyroscope's default limit.
  static constexpr size_t kMostSamples = 16'000;

  // Leaves out the samples up to `after_wall_ns`.
  Parts(profile::Profile profile, uint64_t after_wall_ns);

  size_t sample_count() const { return samples_.size(); }
  uint64_t newest_wall_ns() const { return newest_wall_ns_; }
  // Up to `most` samples from that position on, of one event and one period.
  profile::Excerpt at(size_t position, size_t most) const;

 private:
  uint64_t offset_of(const profile::Sample& sample) const;

  profile::Profile profile_;
  std::vector<profile::Sample> samples_;
  uint64_t newest_wall_ns_;
};

}  // namespace belay::cli::pushing
