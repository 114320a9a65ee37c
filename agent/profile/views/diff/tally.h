#pragma once

// One side of a comparison, summed by method, with what it takes to tell how sure each sum is.

#include <span>
#include <vector>

#include "agent/profile/model/profile.h"
#include "agent/schema/output_settings.h"

namespace belay::profile {

struct Tally {
  double self = 0;
  double total = 0;            // With callees. A sample counts once, however deep the recursion.
  double variance = 0;         // Of the total, had the same work been sampled again.
  std::vector<double> by_run;  // The total in each run, if runs were given.
  bool is_method = false;      // And not native code or a marker.
  bool in_jdk = false;
};

struct Tallies {
  Tally whole;
  std::vector<Tally> by_name;  // By id in the names, which the two sides share. Later names may be missing.
};

// Of the samples that pass the filters. The runs are in order, and do not overlap.
Tallies tally(const Profile& profile, const OutputSettings& settings, Metric metric, bool weighted,
              std::span<const Period> runs, StringTable& names);

}  // namespace belay::profile
