#pragma once

#include <array>
#include <string>
#include <vector>

#include "agent/profile/model/profile.h"
#include "agent/schema/output_settings.h"

namespace belay::profile {

// How long one traced method's calls took. A sample of several calls has the length of one as its detail.
struct Latency {
  static constexpr std::array<uint64_t, 3> kPercents = {50, 90, 99};

  std::string name;
  SampleTotals totals;
  std::array<uint64_t, kPercents.size()> percentiles{};  // Each to within 1%.
  uint64_t longest = 0;
  bool only_sums = false;  // It was read from a format without single calls, so those two mean nothing.
};

// The method with the most time comes first.
std::vector<Latency> latencies_of(const Profile& profile, const OutputSettings& settings);

}  // namespace belay::profile
