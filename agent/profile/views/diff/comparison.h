#pragma once

// How two profiles are put on one scale.

#include <optional>
#include <string>
#include <vector>

#include "agent/profile/model/profile.h"
#include "agent/profile/views/diff/scaling.h"

namespace belay::profile {

// Without the gaps between merged recordings.
uint64_t recorded_ns(const Info& info);
// Empty unless the profile is made of whole runs of a command, and of nothing else.
std::vector<Period> whole_runs(const Info& info);

struct Comparison {
  const Profile& before;
  const Profile& after;
  std::string before_name;
  std::string after_name;
  std::optional<Scaling> asked;

  bool has_lengths() const { return recorded_ns(before.info()) > 0 && recorded_ns(after.info()) > 0; }
  // A slower program runs for longer, so scaling whole runs by time would hide what it lost.
  Scaling scaling() const;
  // Those that both recorded, with or without samples.
  std::vector<Metric> shared_metrics() const;
  // Whether both have times or sizes to compare, and not only counts.
  bool weighted(Metric metric) const;
  double total(const Profile& side, Metric metric) const;
  // What to multiply the values of `before` by, so that they compare with those of `after`.
  double scale(Metric metric) const;

  std::string explain_scaling() const;
  std::string explain() const;  // With both names.
  // Those of each profile, and what the two recorded differently.
  Notes warnings() const;
};

}  // namespace belay::profile
