// The report draws the later profile's events and warnings, and has one scale for weights and counts. This
// restates both profiles so that all of that is true of the comparison.

#include <algorithm>
#include <cmath>

#include "agent/profile/writers/diff/diff.h"
#include "agent/profile/writers/writers.h"

namespace belay::profile {
namespace {

// How many of the later profile's samples one of the earlier's is worth.
double worth_of_sample(const Comparison& comparison, Metric metric) {
  if (traits_of(metric).interval == MetricTraits::Interval::kThreshold || !comparison.weighted(metric))
    return 1;
  const auto interval_in = [&](const Profile& side) -> uint64_t {
    // Merged recordings may each have had an interval of their own.
    const Profile::Totals totals = side.totals(metric);
    if (traits_of(metric).is_timer() && totals.count > 0) return totals.weight / totals.count;
    const EventInfo* event = side.info().find(metric);
    return event != nullptr && traits_of(metric).interval_from != Metric::kLock ? event->interval : 0;
  };
  const auto before = static_cast<double>(interval_in(comparison.before));
  const auto after = static_cast<double>(interval_in(comparison.after));
  return before == 0 || after == 0 ? 1 : before / after;
}

// What is rounded off one sample goes to the next, which is of the same stack or of a related one.
void recount(Profile& profile, record::Event event, double worth) {
  std::vector<Sample> samples;
  SampleLog& log = profile.logs()[static_cast<size_t>(event)];
  std::move(log).consume([&](const Sample& sample) { samples.push_back(sample); });
  std::ranges::stable_sort(samples, {}, &Sample::stack);
  double owed = 0;
  for (Sample& sample : samples) {
    owed += static_cast<double>(sample.count) * worth;
    sample.count = static_cast<uint64_t>(std::clamp(std::round(owed), 0.0, 1e18));
    owed -= static_cast<double>(sample.count);
    profile.logs()[static_cast<size_t>(event)].append(sample);
  }
}

}  // namespace

void write_page_diff(const DiffReport& report, OutputSettings settings, ByteSink& sink) {
  const Comparison& comparison = report.comparison;
  const std::vector<Metric> shared = comparison.shared_metrics();
  const auto is_unshared = [&](Metric metric) { return std::ranges::count(shared, metric) == 0; };
  Profile before = comparison.before;
  Profile after = comparison.after;
  for (const record::Event event : kEveryEvent) {
    if (is_unshared(metric_of(event))) {
      after.clear_event(event);
    } else if (const double worth = worth_of_sample(comparison, metric_of(event)); worth != 1) {
      recount(before, event, worth);
      settings.total = !settings.samples;
    }
  }
  std::erase_if(after.info().events, [&](const EventInfo& event) { return is_unshared(event.metric); });

  // The page adds the later profile's own.
  const Notes own = quality_warnings(after.info(), after.quality());
  for (const std::string& warning : report.warnings) {
    const auto is_same = [&](const std::string& one) { return warning == "Later profile: " + one; };
    if (std::ranges::none_of(own, is_same)) after.quality().notes.push_back(warning);
  }
  write_html_diff({before, after, comparison.before_name, comparison.after_name, comparison.asked}, settings,
                  sink);
}

}  // namespace belay::profile
