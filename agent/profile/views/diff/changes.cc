#include "agent/profile/views/diff/changes.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/profile/views/diff/tally.h"

namespace belay::profile {
namespace {

constexpr double kFalseAlarms = 0.01;  // The chance that any row of a comparison passes its noise by chance.
constexpr double kLeastShare = 0.01;   // Smaller growth fails nothing.
constexpr double kAssumedRuns = 2;     // What the assumed spread counts for, beside one that was measured.

bool is_contention(Metric metric) {
  return traits_of(metric).interval_from == Metric::kLock || metric == Metric::kNativeLock;
}

// The standard deviation of an event's total between runs of the same work, as a share, until runs show their
// own. That of time is what a shared machine showed.
double assumed_spread(Metric metric) {
  if (is_contention(metric)) return 0.15;
  return metric == Metric::kAlloc ? 0.01 : 0.04;
}

// How many standard deviations a normal variable exceeds with this chance.
double deviations_for(double chance) {
  double low = 0;
  for (double step = 8; step > 1e-3;) {
    step /= 2;
    if (std::erfc((low + step) / std::numbers::sqrt2) / 2 > chance) low += step;
  }
  return low;
}

// Samples have no mark of their run but their time.
std::vector<Period> separate_runs(const Comparison& comparison, const Profile& side) {
  std::vector<Period> runs = whole_runs(side.info());
  const auto overlap = [](const Period& one, const Period& next) { return one.overlaps(next); };
  if (comparison.scaling() != Scaling::kNone || std::ranges::adjacent_find(runs, overlap) != runs.end())
    runs.clear();
  return runs;
}

// The variance of the difference between two tallies of one event.
class NoiseModel {
 public:
  struct Side {
    double runs;
    double measured_runs;  // Those that can be told apart.
    double total;
    double grain;  // What one sample usually weighs.
  };

  NoiseModel(const Comparison& comparison, Metric metric, Side before, Side after)
      : before_(before), after_(after), scale_(comparison.scale(metric)), spread_(assumed_spread(metric)) {
    if (traits_of(metric).is_timer() && comparison.weighted(metric) && !comparison.after.quality().filtered)
      measured_ =
          (scale_ * comparison.total(comparison.before, metric)) + comparison.total(comparison.after, metric);
  }

  double variance(const Tally& before, const Tally& after) const {
    const double sampling = of_sampling(before, after);
    // A total's variance is shared out among its parts, so a small method varies more for its size.
    const double squared = (scale_ * scale_ * before.total * before_.total / before_.runs) +
                           (after.total * after_.total / after_.runs);
    const double assumed = sampling + (spread_ * spread_ * squared);
    const double freedom = before_.measured_runs + after_.measured_runs - 2;
    const double squares = squares_between_runs(before) + squares_between_runs(after);
    const double measured = squares * after_.runs * after_.runs * ((1 / before_.runs) + (1 / after_.runs));
    return std::max(sampling, ((kAssumedRuns * assumed) + measured) / (kAssumedRuns + freedom));
  }

 private:
  double of_sampling(const Tally& before, const Tally& after) const {
    const double earlier = scale_ * before.total;
    const double early_grain = scale_ * (before.total > 0 ? before.variance / before.total : before_.grain);
    const double late_grain = after.total > 0 ? after.variance / after.total : after_.grain;
    // The second is what a coarse side would show of the other's amount, even if it has few samples or none.
    const double random = std::max((earlier * early_grain) + (after.total * late_grain),
                                   (earlier * late_grain) + (after.total * early_grain));
    if (measured_ == 0) return random;
    // A timer's total is measured, to a sample or so. Only its division among stacks is left to chance.
    const double rest = std::max(1 - ((earlier + after.total) / measured_), 0.0);
    return (random * rest) + (early_grain * early_grain) + (late_grain * late_grain);
  }

  static double squares_between_runs(const Tally& tally) {
    double sum = 0;
    for (const double amount : tally.by_run)
      sum += std::pow(amount - (tally.total / static_cast<double>(tally.by_run.size())), 2);
    return sum;
  }

  Side before_;
  Side after_;
  double scale_;
  double spread_;
  double measured_ = 0;  // Both totals of a timer.
};

NoiseModel::Side side_of(const Profile& profile, Metric metric, bool weighted, const Tally& whole,
                         size_t measured_runs) {
  const EventInfo* event = profile.info().find(metric);
  const double interval = !weighted ? 1 : event != nullptr ? static_cast<double>(event->interval) : 0;
  return {static_cast<double>(std::max<size_t>(whole_runs(profile.info()).size(), 1)),
          static_cast<double>(std::max<size_t>(measured_runs, 1)), whole.total,
          whole.total > 0 ? whole.variance / whole.total : interval};
}

// With one standard deviation as each row's noise.
EventChanges changes_of(const Comparison& comparison, const OutputSettings& settings, Metric metric) {
  const bool weighted = comparison.weighted(metric);
  const std::vector<Period> early_runs = separate_runs(comparison, comparison.before);
  const std::vector<Period> late_runs = separate_runs(comparison, comparison.after);
  StringTable names;
  Tallies before = tally(comparison.before, settings, metric, weighted, early_runs, names);
  Tallies after = tally(comparison.after, settings, metric, weighted, late_runs, names);
  before.by_name.resize(names.size());
  after.by_name.resize(names.size());
  const NoiseModel noise(comparison, metric,
                         side_of(comparison.before, metric, weighted, before.whole, early_runs.size()),
                         side_of(comparison.after, metric, weighted, after.whole, late_runs.size()));
  const double scale = comparison.scale(metric);
  const auto change = [&](std::string_view name, const Tally& early, const Tally& late) {
    return Change{std::string(name),
                  {scale * early.self, late.self},
                  {scale * early.total, late.total},
                  std::sqrt(noise.variance(early, late)),
                  late.is_method && late.total >= kLeastShare * after.whole.total,
                  late.in_jdk};
  };
  EventChanges changes{metric, weighted, change("", before.whole, after.whole)};
  changes.whole.judged = true;
  for (uint32_t row = 1; row < names.size(); ++row) {
    if (before.by_name[row].total > 0 || after.by_name[row].total > 0)
      changes.methods.push_back(change(names[row], before.by_name[row], after.by_name[row]));
  }
  std::ranges::stable_sort(changes.methods, std::greater(), [](const Change& one) {
    return std::abs(one.total.step()) / std::max(one.noise, 1e-9);
  });
  return changes;
}

}  // namespace

std::vector<EventChanges> find_changes(const Comparison& comparison, const OutputSettings& settings,
                                       std::optional<double> limit_percent) {
  std::vector<EventChanges> events;
  double tests = 0;
  for (const Metric metric : settings.event ? std::vector{*settings.event} : comparison.shared_metrics()) {
    events.push_back(changes_of(comparison, settings, metric));
    tests += 1 + static_cast<double>(std::ranges::count(events.back().methods, true, &Change::judged));
  }
  const double deviations = deviations_for(kFalseAlarms / std::max(tests, 1.0));
  for (EventChanges& event : events) {
    double least = kLeastShare * event.whole.total.after;
    // A few brief waits can be all of the event.
    if (is_contention(event.metric) && event.weighted)
      least = std::max(least, kLeastShare * static_cast<double>(recorded_ns(comparison.after.info())));
    const auto judge = [&](Change& change) {
      change.noise *= deviations;
      change.failed =
          limit_percent && change.judged && !change.in_jdk &&
          change.total.step() > std::max({change.total.before * *limit_percent / 100, change.noise, least});
    };
    judge(event.whole);
    std::ranges::for_each(event.methods, judge);
  }
  return events;
}

std::string EventChanges::amount_text(double amount) const {
  const auto size = static_cast<uint64_t>(std::min(std::round(std::abs(amount)), 1e19));
  return weighted ? readable_amount(size, traits_of(metric).unit) : std::to_string(size);
}

std::string EventChanges::step_text(double step) const {
  return (std::abs(step) < 0.5 ? "" : step < 0 ? "-" : "+") + amount_text(step);
}

std::string EventChanges::line_for(const Change& change) const {
  const auto [before, later] = change.total;
  std::string growth = later > 0 ? "new" : "0.0%";
  if (before > 0) {
    const double percent = std::round(1000 * change.total.step() / before) / 10;
    growth = percent == 0 ? "0.0%" : formatted("{:+.1f}%", percent);
  }
  return formatted("{}{}{}: {} before, {} after ({}, noise {})", name_of(metric),
                   change.name.empty() ? "" : " in ", printable(change.name), amount_text(before),
                   amount_text(later), growth, amount_text(change.noise));
}

}  // namespace belay::profile
