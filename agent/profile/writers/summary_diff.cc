// The largest changes between two profiles.

#include <algorithm>
#include <cmath>
#include <ranges>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/profile/views/ranking.h"
#include "agent/profile/writers/writers.h"

namespace belay::profile {
namespace {

struct Change {
  std::string_view name;
  double before = 0;
  double after = 0;
};

std::vector<Change> changes_between(const Ranking& before, double scale, const Ranking& after) {
  DenseMap<std::string_view, Change> by_name;
  for (const Ranking::Row& row : before.methods)
    by_name[row.name].before = static_cast<double>(row.self) * scale;
  for (const Ranking::Row& row : after.methods) by_name[row.name].after = static_cast<double>(row.self);
  std::vector<Change> changes;
  for (uint32_t i = 1; i < by_name.size(); ++i) {
    const Change& change = by_name.value(i);
    if (std::abs(change.after - change.before) >= 0.5)
      changes.push_back({by_name.key(i), change.before, change.after});
  }
  std::ranges::stable_sort(changes, std::greater(),
                           [](const Change& c) { return std::abs(c.after - c.before); });
  return changes;
}

void write_change(std::string_view step, std::string_view before, std::string_view after,
                  std::string_view name, ByteSink& sink) {
  sink.write(formatted("{:>11}{:>11}{:>11}  {}\n", step, before, after, name));
}

}  // namespace

void write_summary_diff(const Comparison& comparison, const OutputSettings& settings, ByteSink& sink) {
  constexpr size_t kHeadingLines = 3;
  sink.write(comparison.explain() + "\n");
  std::vector<Metric> metrics = shown_metrics(comparison.after, settings);
  const std::vector<Metric> earlier = comparison.before.metrics();
  std::erase_if(metrics, [&](Metric metric) { return std::ranges::find(earlier, metric) == earlier.end(); });
  const size_t rows =
      std::max(kScreenLines / std::max<size_t>(metrics.size(), 1), 2 * kHeadingLines) - kHeadingLines;
  for (const Metric metric : metrics) {
    const bool weighted = comparison.weighted(metric);
    const double scale = comparison.scale(metric);
    const Ranking before = rank(comparison.before, settings, metric, weighted);
    const Ranking after = rank(comparison.after, settings, metric, weighted);
    const auto text = [&](double amount) {
      const auto size = static_cast<uint64_t>(std::round(std::abs(amount)));
      return weighted ? readable_amount(size, traits_of(metric).unit) : std::to_string(size);
    };
    sink.write(formatted("\n{}: {} before, {} after\n", name_of(metric),
                         text(static_cast<double>(before.whole) * scale),
                         text(static_cast<double>(after.whole))));
    write_change("change", "before", "after", "method (self)", sink);
    const std::vector<Change> changes = changes_between(before, scale, after);
    for (const Change& change : changes | std::views::take(rows)) {
      const double step = change.after - change.before;
      write_change((step < 0 ? "-" : "+") + text(step), text(change.before), text(change.after),
                   printable(change.name), sink);
    }
  }
}

}  // namespace belay::profile
