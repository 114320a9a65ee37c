#include "agent/profile/writers/diff/diff.h"

#include <algorithm>

#include "agent/plumbing/formatted.h"
#include "agent/profile/writers/writers.h"

namespace belay::profile {
namespace {

Status check_comparison(const Comparison& comparison, const OutputSettings& settings) {
  if (settings.format != Format::kSummary && settings.format != Format::kJson &&
      settings.format != Format::kFlameGraph)
    return Error{"A comparison can be written as a summary, as JSON or as a flame graph"};
  for (const bool earlier : {true, false}) {
    const std::vector<Metric> held = (earlier ? comparison.before : comparison.after).metrics();
    if (settings.event && std::ranges::count(held, *settings.event) == 0) {
      return Error{formatted("{} has no {} event; it has {}",
                             earlier ? comparison.before_name : comparison.after_name,
                             name_of(*settings.event), list_of(held))};
    }
  }
  if (comparison.shared_metrics().empty()) {
    return Error{formatted("The profiles have no event in common: {} against {}",
                           list_of(comparison.before.metrics()), list_of(comparison.after.metrics()))};
  }
  if (comparison.scaling() == Scaling::kTime && !comparison.has_lengths())
    return Error{"A profile does not say how long it is, so it cannot be scaled by time"};
  return Ok{};
}

// A gate that passes must not be taken to have seen what it could not.
void add_blind_spots(const Comparison& comparison, std::span<const EventChanges> events, double limit,
                     Notes& notes) {
  const auto length = [](const Profile& side) { return static_cast<double>(recorded_ns(side.info())); };
  const bool longer = length(comparison.after) > length(comparison.before) * (1 + (limit / 100));
  if (!comparison.asked &&
      (comparison.scaling() == Scaling::kTotal || (comparison.scaling() == Scaling::kTime && longer)))
    notes.emplace_back(
        "Scaling hides growth of the whole. If both profiles hold the same work, add --scale none.");
  for (const EventChanges& event : events) {
    const Change& whole = event.whole;
    if (whole.total.before > 0 && !whole.failed && whole.noise > whole.total.before * limit / 100) {
      notes.push_back(formatted(
          "The total of {} could grow by {:.0f}% and pass as noise. More samples or more runs narrow that.",
          name_of(event.metric), 100 * whole.noise / whole.total.before));
    }
  }
}

}  // namespace

Result<DiffResult> write_diff(const Comparison& comparison, const OutputSettings& settings,
                              std::optional<double> limit_percent, ByteSink& sink) {
  if (const Status usable = check_comparison(comparison, settings); !usable) return usable.error();
  OutputSettings stable = settings;
  stable.norm = true;
  const std::vector<EventChanges> events = find_changes(comparison, stable, limit_percent);
  DiffResult result{comparison.warnings()};
  if (limit_percent) add_blind_spots(comparison, events, *limit_percent, result.warnings);
  for (const EventChanges& event : events) {
    if (event.whole.failed) result.regressions.push_back(event.line_for(event.whole));
    for (const Change& change : event.methods) {
      if (change.failed) result.regressions.push_back(event.line_for(change));
    }
  }

  const DiffReport report{comparison, events, result.warnings, limit_percent};
  if (settings.format == Format::kSummary) write_summary_diff(report, sink);
  if (settings.format == Format::kJson) write_json_diff(report, sink);
  if (settings.format == Format::kFlameGraph) write_page_diff(report, stable, sink);
  if (const Status written = sink.flush(); !written) return written.error();
  if (traits_of(settings.format).shows_warnings) result.warnings.clear();
  return result;
}

}  // namespace belay::profile
