// The one-screen summary.

#include <algorithm>
#include <ranges>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"
#include "agent/profile/views/counter_names.h"
#include "agent/profile/views/latencies.h"
#include "agent/profile/views/ranking.h"
#include "agent/profile/writers/writers.h"

namespace belay::profile {
namespace {

constexpr size_t kLeastRows = 3;

// With many events there is no room for a heading over each table, or for more than a line of classes.
struct Room {
  explicit Room(size_t events) : dense(events > 3), spaced(events <= 4) {
    const size_t other_lines = spaced ? 3 : 2;
    rows = std::max(kScreenLines / events, other_lines + kLeastRows) - other_lines;
  }

  bool dense;
  bool spaced;
  size_t rows;
};

void write_row(std::string_view self, std::string_view total, std::string_view name, ByteSink& sink) {
  sink.write(formatted("{:>8}{:>8}  {}\n", self, total, name));
}

std::string remark_on(const Ranking::Row& row) {
  if (row.name == "[lock_free]") return "  (nobody held it, and the next waiter had yet to run)";
  if (row.name == "[unknown_holder]") return "  (the lock has no single owner, or was let go too soon)";
  if (!row.compiled_unit.empty()) return formatted("  ({})", printable(row.compiled_unit));
  return row.hot_line == 0 ? "" : formatted("  (line {})", row.hot_line);
}

void write_shares(const std::vector<Ranking::Row>& rows, size_t most, std::string_view heading,
                  uint64_t whole, const Room& room, ByteSink& sink) {
  if (rows.empty()) return;
  if (!room.dense) write_row("share", "", heading, sink);
  std::vector<std::string> shares;
  for (const Ranking::Row& row : rows | std::views::take(room.dense ? 2 : most)) {
    if (!room.dense) write_row(percent(row.self, whole, 1), "", printable(row.name), sink);
    shares.push_back(formatted("{} {}", percent(row.self, whole, 1), printable(row.name)));
  }
  if (room.dense) write_row("", formatted("{}:", heading), joined(shares, ", "), sink);
}

std::string heading_of(const Profile& profile, Metric metric, const Ranking& ranking) {
  const Profile::Totals all = profile.totals(metric);
  std::string heading = formatted("{}: {}", printable(title_of(profile, metric)),
                                  counted(ranking.samples, metric == Metric::kTrace ? "call" : "sample"));
  if (ranking.samples != all.count) heading += formatted(" of {} pass the filters", all.count);
  if (all.weight > 0) heading += ", " + readable_amount(ranking.whole, traits_of(metric).unit);
  if (const EventInfo* event = profile.info().find(metric);
      event != nullptr && !event->engine.empty() && metric != Metric::kCounter) {
    heading += formatted(" ({})", printable(event->engine));
  }
  return heading;
}

void write_latencies(const std::vector<Latency>& latencies, size_t most, ByteSink& sink) {
  const auto write = [&](const std::array<std::string, 7>& cells) {
    for (size_t i = 0; i + 1 < cells.size(); ++i) sink.write(formatted("{:>10}", cells[i]));
    sink.write(formatted("  {}\n", cells.back()));
  };
  write({"calls", "total", "p50", "p90", "p99", "max", "method"});
  for (const Latency& one : latencies | std::views::take(most)) {
    const auto length = [&](uint64_t nanos) { return one.only_sums ? "-" : readable_duration(nanos); };
    write({std::to_string(one.totals.count), readable_duration(one.totals.weight), length(one.percentiles[0]),
           length(one.percentiles[1]), length(one.percentiles[2]), length(one.longest), printable(one.name)});
  }
}

void write_event(const Profile& profile, const OutputSettings& settings, Metric metric, const Room& room,
                 ByteSink& sink) {
  if (room.spaced) sink.write("\n");
  const Profile::Totals all = profile.totals(metric);
  if (all.count == 0) return sink.write(why_empty(profile, metric) + "\n");
  if (metric == Metric::kWindow) return write_windows(profile, settings, sink);
  const Ranking ranking = rank(profile, settings, metric, all.weight > 0);
  sink.write(heading_of(profile, metric, ranking) + "\n");

  const bool of_spans = metric == Metric::kSpan || metric == Metric::kProc;
  const bool has_classes = !of_spans && (metric != Metric::kCounter || ranking.classes.size() > 1);
  const size_t class_rows = room.dense || !has_classes
                                ? 0
                                : std::min(ranking.classes.size(), std::max(room.rows / 3, kLeastRows - 1));
  const bool by_site = !traits_of(metric).is_timer();
  const bool timed_calls = metric == Metric::kTrace && all.weight > 0;
  if (timed_calls) write_latencies(latencies_of(profile, settings), room.rows, sink);
  if (!room.dense && !ranking.methods.empty() && !timed_calls)
    write_row("self", "total", of_spans ? "name" : by_site ? "site" : "method", sink);
  const size_t method_rows = timed_calls ? 0 : std::max(room.rows - class_rows, kLeastRows);
  for (const auto& row : ranking.methods | std::views::take(method_rows)) {
    write_row(percent(row.self, ranking.whole, 1), percent(row.total, ranking.whole, 1),
              printable(row.name) + remark_on(row), sink);
  }
  if (has_classes)
    write_shares(ranking.classes, class_rows, traits_of(metric).class_title, ranking.whole, room, sink);
  write_shares(ranking.labels, kLeastRows, "label", ranking.whole, room, sink);
  if (settings.threads) write_shares(ranking.threads, room.rows / 2, "thread", ranking.whole, room, sink);
}

}  // namespace

template <>
void write_as<Format::kSummary>(const Profile& profile, const OutputSettings& settings, ByteSink& sink) {
  if (profile.info().ending) write_post_mortem(profile, settings, sink);
  const std::string subject = describe(profile.info());
  sink.write(formatted("{}{}{}\n", settings.title.empty() ? "Profile" : printable(settings.title),
                       subject.empty() ? "" : ": ", subject));
  std::vector<Metric> metrics = shown_metrics(profile, settings);
  for (const Metric metric : profile.metrics()) {
    if (traits_of(metric).companion && std::ranges::count(metrics, metric) == 0) metrics.push_back(metric);
  }
  const bool spans_lead = profile.quality().slower_than_ns != 0;
  std::erase_if(metrics, [&](Metric metric) {
    const bool empty = profile.totals(metric).count == 0;
    return settings.event != metric && (metric == Metric::kSpan ? !empty : spans_lead && empty);
  });
  if (spans_lead) write_slow_spans(profile, settings, sink);
  // After the spans, the events are only for reference.
  const Room room(std::max<size_t>(metrics.size(), spans_lead && !settings.event ? 5 : 1));
  if (spans_lead && !room.spaced) sink.write("\n");
  if (room.dense && !metrics.empty()) write_row("self", "total", "method or site", sink);
  for (const Metric metric : metrics) write_event(profile, settings, metric, room, sink);
  if (!spans_lead) write_slow_spans(profile, settings, sink);
  const Quality& quality = profile.quality();
  sink.write(formatted("\n{} of {} recorded, {}, {}\n", quality.recorded,
                       counted(quality.attempted, "sample"), counted(quality.broken_total(), "broken stack"),
                       counted(quality.contained_faults, "contained fault")));
  Info rest = profile.info();
  rest.ending.reset();
  for (const std::string& warning : quality_warnings(rest, quality)) sink.write(formatted("! {}\n", warning));
}

}  // namespace belay::profile
