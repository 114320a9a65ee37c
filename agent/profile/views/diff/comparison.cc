#include "agent/profile/views/diff/comparison.h"

#include <algorithm>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/profile/views/counter_names.h"

namespace belay::profile {
namespace {

bool has_metric(const Profile& profile, Metric metric) {
  return std::ranges::count(profile.metrics(), metric) > 0;
}

// Two perf events are as unlike as two metrics. Collapsed stacks do not say which one they count.
bool has_same(const Profile& profile, const Profile& other, Metric metric) {
  const std::string title = title_of(profile, metric);
  const std::string others = title_of(other, metric);
  return has_metric(profile, metric) &&
         (title == others || title == name_of(metric) || others == name_of(metric));
}

size_t count_of_runs(const Profile& profile) {
  return std::max<size_t>(whole_runs(profile.info()).size(), 1);
}

double ratio_of(auto to, auto from) {
  return from == 0 || to == 0 ? 1 : static_cast<double>(to) / static_cast<double>(from);
}

}  // namespace

uint64_t recorded_ns(const Info& info) {
  uint64_t sum = 0;
  for (const Period& part : info.recorded()) sum += part.length();
  return sum;
}

std::vector<Period> whole_runs(const Info& info) {
  std::vector<Period> runs = info.runs;
  std::erase_if(runs, [&](const Period& run) { return !run.overlaps(info.period()); });
  // A selection counts to the last sample, which may be a moment after the end.
  constexpr uint64_t kSlack = 100'000'000;
  const auto in_a_run = [&](uint64_t time) {
    return std::ranges::any_of(
        runs, [&](const Period& run) { return run.from <= time && time <= run.to + kSlack; });
  };
  const auto is_whole = [&](const Period& run) { return info.period().contains(run); };
  const auto is_of_runs = [&](const Period& part) { return in_a_run(part.from) && in_a_run(part.to); };
  if (!std::ranges::all_of(runs, is_whole) || !std::ranges::all_of(info.recorded(), is_of_runs)) runs.clear();
  return runs;
}

Scaling Comparison::scaling() const {
  if (asked) return *asked;
  if (!whole_runs(before.info()).empty() && !whole_runs(after.info()).empty()) return Scaling::kNone;
  return has_lengths() ? Scaling::kTime : Scaling::kTotal;
}

std::vector<Metric> Comparison::shared_metrics() const {
  std::vector<Metric> metrics = after.metrics();
  std::erase_if(metrics, [&](Metric metric) { return !has_same(before, after, metric); });
  return metrics;
}

bool Comparison::weighted(Metric metric) const {
  const auto has_weights = [](Profile::Totals totals) { return totals.weight > 0 || totals.count == 0; };
  return has_weights(before.totals(metric)) && has_weights(after.totals(metric));
}

double Comparison::total(const Profile& side, Metric metric) const {
  return static_cast<double>(weighted(metric) ? side.totals(metric).weight : side.totals(metric).count);
}

double Comparison::scale(Metric metric) const {
  const Scaling by = scaling();
  if (by == Scaling::kTotal) return ratio_of(total(after, metric), total(before, metric));
  if (by == Scaling::kNone) return ratio_of(count_of_runs(after), count_of_runs(before));
  // A snapshot is a state, and does not pile up with time as the other metrics do.
  return traits_of(metric).snapshot ? 1 : ratio_of(recorded_ns(after.info()), recorded_ns(before.info()));
}

std::string Comparison::explain_scaling() const {
  const Scaling by = scaling();
  if (by == Scaling::kTotal)
    return "The earlier profile is scaled to the same total, so only shares are compared.";
  if (by == Scaling::kTime) {
    return formatted("The earlier profile ({}) is scaled to the length of the later ({}).",
                     readable_duration(recorded_ns(before.info())),
                     readable_duration(recorded_ns(after.info())));
  }
  if (count_of_runs(before) == count_of_runs(after))
    return "Both are taken to hold the same work, so neither is scaled.";
  return formatted("The earlier profile ({}) is scaled to the later one's {}.",
                   counted(count_of_runs(before), "run"), counted(count_of_runs(after), "run"));
}

std::string Comparison::explain() const {
  const std::string counts = title_of(after, Metric::kCounter);
  const std::string named =
      counts == name_of(Metric::kCounter) ? "" : formatted(" The counter is {}.", counts);
  return printable(
      to_utf8(formatted("Before: {}. After: {}. {}{}", before_name, after_name, explain_scaling(), named)));
}

Notes Comparison::warnings() const {
  Notes notes;
  for (const bool earlier : {true, false}) {
    const Profile& side = earlier ? before : after;
    const std::string_view which = earlier ? "Earlier" : "Later";
    for (const std::string& warning : quality_warnings(side.info(), side.quality()))
      notes.push_back(formatted("{} profile: {}", which, warning));
    for (const Metric metric : side.metrics()) {
      if (!has_same(earlier ? after : before, side, metric))
        notes.push_back(formatted("{} profile: only it has the {} event, which is not compared.", which,
                                  printable(title_of(side, metric))));
    }
  }
  for (const EventInfo& later : after.info().events) {
    const EventInfo* earlier = before.info().find(later.metric);
    if (earlier == nullptr || earlier->interval == later.interval ||
        traits_of(later.metric).interval != MetricTraits::Interval::kThreshold)
      continue;
    notes.push_back(formatted(
        "{} was recorded from {} before and from {} after, so one side lacks the shorter ones.",
        name_of(later.metric), readable_duration(earlier->interval), readable_duration(later.interval)));
  }
  return notes;
}

}  // namespace belay::profile
