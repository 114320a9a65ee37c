// The largest changes between two profiles.

#include <algorithm>
#include <cmath>
#include <ranges>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/profile/views/counter_names.h"
#include "agent/profile/writers/diff/diff.h"
#include "agent/profile/writers/writers.h"

namespace belay::profile {
namespace {

void write_change(std::string_view step, std::string_view before, std::string_view after,
                  std::string_view name, ByteSink& sink) {
  sink.write(formatted("{:>11}{:>11}{:>11}  {}\n", step, before, after, name));
}

void write_changes(const EventChanges& event, std::span<const Change* const> changes,
                   Change::Amounts Change::* which, size_t rows, ByteSink& sink) {
  if (changes.empty()) return;
  write_change("change", "before", "after",
               which == &Change::self ? "method (self)" : "method (with callees)", sink);
  for (const Change* change : changes | std::views::take(rows)) {
    const Change::Amounts& amounts = change->*which;
    const std::string_view fate = change->total.after == 0    ? "  (gone)"
                                  : change->total.before == 0 ? "  (new)"
                                                              : "";
    write_change(event.step_text(amounts.step()), event.amount_text(amounts.before),
                 event.amount_text(amounts.after), printable(change->name).append(fate), sink);
  }
}

void write_event_changes(const EventChanges& event, size_t rows, ByteSink& sink) {
  sink.write(formatted("\n{}\n", event.line_for(event.whole)));
  std::vector<const Change*> own;
  std::vector<const Change*> callers;
  for (const Change& change : event.methods) {
    if (std::abs(change.self.step()) >= 0.5) own.push_back(&change);
    if (change.name.starts_with('[')) continue;  // A marker calls nothing.
    if (std::abs(change.total.step()) >= 0.5 && std::abs(change.total.step() - change.self.step()) >= 0.5)
      callers.push_back(&change);
  }
  std::ranges::stable_sort(own, std::greater(),
                           [](const Change* change) { return std::abs(change->self.step()); });
  write_changes(event, own, &Change::self, rows, sink);
  write_changes(event, callers, &Change::total, rows, sink);
}

}  // namespace

void write_summary_diff(const DiffReport& report, ByteSink& sink) {
  constexpr size_t kHeadingLines = 2;
  constexpr size_t kFewestRows = 3;
  const Comparison& comparison = report.comparison;
  const auto write_side = [&](std::string_view which, const std::string& name, const Profile& side) {
    const std::string subject = describe(side.info());
    sink.write(
        formatted("{:<8}{}{}\n", which, printable(name), subject.empty() ? "" : formatted(" ({})", subject)));
  };
  write_side("Before:", comparison.before_name, comparison.before);
  write_side("After:", comparison.after_name, comparison.after);
  sink.write(comparison.explain_scaling() + "\n");
  if (const std::string counts = title_of(comparison.after, Metric::kCounter);
      counts != name_of(Metric::kCounter))
    sink.write(formatted("The counter is {}.\n", printable(counts)));
  const size_t rows =
      std::max(kScreenLines / (2 * report.events.size()), kHeadingLines + kFewestRows) - kHeadingLines;
  for (const EventChanges& event : report.events) write_event_changes(event, rows, sink);
  if (!report.warnings.empty()) sink.write("\n");
  for (const std::string& warning : report.warnings) sink.write(formatted("! {}\n", warning));
}

}  // namespace belay::profile
