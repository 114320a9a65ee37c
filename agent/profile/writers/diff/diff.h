#pragma once

#include <optional>
#include <span>

#include "agent/profile/views/diff/changes.h"
#include "agent/profile/writers/byte_sink.h"
#include "safety/result.h"

namespace belay::profile {

struct DiffResult {
  Notes warnings;     // Those that the output does not show to a person.
  Notes regressions;  // A line for each total or method that grew beyond the limit and its noise.
};

// As a table of the largest changes, as JSON or as a differential flame graph. Fails for other formats, and
// if the two have no event in common.
Result<DiffResult> write_diff(const Comparison& comparison, const OutputSettings& settings,
                              std::optional<double> limit_percent, ByteSink& sink);

// What each format's writer gets.
struct DiffReport {
  const Comparison& comparison;
  std::span<const EventChanges> events;
  const Notes& warnings;
  std::optional<double> limit_percent;
};
void write_summary_diff(const DiffReport& report, ByteSink& sink);
void write_json_diff(const DiffReport& report, ByteSink& sink);
void write_page_diff(const DiffReport& report, OutputSettings settings, ByteSink& sink);

}  // namespace belay::profile
