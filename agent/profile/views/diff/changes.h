#pragma once

// What changed between two profiles, and whether chance explains it. docs/ci.md states the rule.

#include <optional>
#include <string>
#include <vector>

#include "agent/profile/views/diff/comparison.h"
#include "agent/schema/output_settings.h"

namespace belay::profile {

struct Change {
  struct Amounts {
    double before = 0;  // Scaled.
    double after = 0;

    double step() const { return after - before; }
  };

  std::string name;
  Amounts self;
  Amounts total;
  double noise = 0;     // The largest step in the total that chance explains.
  bool judged = false;  // It counts among the rows that are tested at once.
  // Such a frame comes and goes as the JIT puts an intrinsic in its place, so only its callers can fail.
  bool in_jdk = false;
  bool failed = false;
};

struct EventChanges {
  Metric metric;
  bool weighted = false;
  Change whole;
  // Each of either side's stacks, those first whose totals changed most against their noise.
  std::vector<Change> methods;

  std::string amount_text(double amount) const;
  std::string step_text(double step) const;  // With a sign, unless it is zero.
  // "cpu: 1 s before, 1.2 s after (+20.0%, noise 80 ms)", with the method's name if it has one.
  std::string line_for(const Change& change) const;
};

// For the event that the settings name, or else each that both recorded. Nothing fails without a limit.
std::vector<EventChanges> find_changes(const Comparison& comparison, const OutputSettings& settings,
                                       std::optional<double> limit_percent);

}  // namespace belay::profile
