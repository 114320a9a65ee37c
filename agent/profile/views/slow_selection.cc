#include "agent/profile/views/slow_selection.h"

#include <algorithm>
#include <map>
#include <optional>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/profile/views/period.h"

namespace belay::profile {
namespace {

// No time comes twice, though spans nest.
void for_each_part_inside(const SpanIndex& spans, const Sample& sample, const SampleVisitor& visit) {
  // An unmounted thread's tick is dated from before the look that found it in its span.
  const bool may_be_early = sample.strand != 0 && traits_of(metric_of(sample.event)).is_timer();
  const uint64_t early = may_be_early ? sample.span() / std::max<uint64_t>(sample.count, 1) : 0;
  std::vector<Period> periods;
  spans.for_each_around(sample, [&](const SpanIndex::Entry& span) {
    Period period{span.from - std::min(span.from, early), span.to};
    for (; !periods.empty() && periods.back().from <= period.to; periods.pop_back())
      period.to = std::max(period.to, periods.back().to);
    periods.push_back(period);
  });
  for (const Period& period : periods) {
    if (const std::optional<Sample> part = part_within(period, {}, sample)) visit(*part);
  }
}

// Calls visit(sample) for all but spans and snapshots.
void for_each_other(const Profile& profile, const SampleVisitor& visit) {
  for (const Metric metric : kEveryMetric) {
    if (metric != Metric::kSpan && !traits_of(metric).snapshot) profile.for_each_sample(metric, visit);
  }
}

}  // namespace

bool SlowSelector::is_chosen(const Info& info, const Sample& sample) {
  return part_within(period_, info, sample) && filter_.admits(sample);
}

void SlowSelector::survey(const Profile& recording) {
  const Info& info = recording.info();
  if (const EventInfo* event = info.find(Metric::kSpan))
    threshold_ns_ = std::max(threshold_ns_, event->interval);
  filter_.begin(recording);
  recording.spans().for_each([&](const Sample& span) {
    if (!is_slow(span) || !is_chosen(info, span)) return;
    const uint64_t start = info.wall_time_of(span);
    found_.push_back({{start, start + span.weight},
                      static_cast<uint32_t>(span.strand),
                      recording.threads()[span.thread].os_id});
    reach_.from = std::min(reach_.from, start);
  });
}

// A kernel id can be that of several threads, one after another.
void SlowSelector::index_for(const Profile& recording) {
  std::multimap<uint32_t, ThreadId> threads;
  if (std::ranges::count(found_, 0U, &Found::strand) > 0) {
    for (ThreadId id = 0; id < recording.threads().size(); ++id)
      threads.emplace(recording.threads()[id].os_id, id);
  }
  const Info& info = recording.info();
  const uint64_t clock_origin = info.start_wall_ns - std::min(info.start_wall_ns, info.start_monotonic_ns);
  index_ = {};
  for (const Found& found : found_) {
    if (found.wall.to <= clock_origin) continue;
    const uint64_t from = std::max(found.wall.from, clock_origin);
    Sample span{.event = record::Event::kSpan,
                .time = info.sample_time_at(from),
                .weight = found.wall.to - from,
                .strand = found.strand};
    if (found.strand != 0) {
      index_.add(span);
      continue;
    }
    for (auto [thread, end] = threads.equal_range(found.os_id); thread != end; ++thread) {
      span.thread = thread->second;
      index_.add(span);
    }
  }
  index_.seal();
}

void SlowSelector::cut(const Profile& recording, Profile& part) {
  index_for(recording);
  for_each_other(recording, [&](const Sample& sample) {
    for_each_part_inside(index_, sample, [&](const Sample& inside) { part.add(inside); });
  });
  recording.spans().for_each([&](const Sample& span) {
    if (!part_within(period_, recording.info(), span)) return;
    spans_ += span.count;
    if (!filter_.admits(span)) return;
    chosen_ += span.count;
    longest_ns_ = std::max(longest_ns_, span.span());
    if (is_slow(span)) part.add(span);
    if (is_unthinned(span) || span.span() < least_ns_) return;
    // The fewest that could make up its weight, if the others were just short of slow.
    const __uint128_t short_of_slow = __uint128_t{span.count} * (least_ns_ - 1);
    const uint64_t beyond =
        span.weight > short_of_slow ? span.weight - static_cast<uint64_t>(short_of_slow) : 1;
    thinned_slow_ += ((beyond - 1) / (span.span() - least_ns_ + 1)) + 1;
  });
  sum_typical(recording, part);
}

void SlowSelector::sum_typical(const Profile& recording, Profile& part) {
  const Info& info = recording.info();
  DenseMap<std::array<uint32_t, 5>, SampleTotals> sums;
  const auto add = [&](const Sample& sample) {
    // Only whether it was unmounted is kept of its thread.
    const bool unmounted = recording.threads()[sample.thread].os_id == record::kUnmountedThreads;
    sums[{static_cast<uint32_t>(sample.event), static_cast<uint32_t>(sample.state), sample.stack,
          unmounted ? sample.thread : 0, sample.class_name}]
        .add(sample);
  };
  const auto is_typical = [&](const Sample& span) {
    return !is_slow(span) && !index_.holds(span) && is_chosen(info, span);
  };
  // Spans come in the order of their ends, so an index holds the next so many that are typical.
  std::vector<Sample> indexed;
  for_each_index(
      recording.spans(),
      [&](const Sample& span) {
        if (is_typical(span)) indexed.push_back(span);
        return is_typical(span);
      },
      [&](const SpanIndex& typical) {
        for (const Sample& span : std::exchange(indexed, {})) {
          if (!typical.encloses(span)) add(span);
        }
        for_each_other(recording, [&](const Sample& sample) {
          for_each_part_inside(typical, sample, [&](const Sample& inside) {
            if (!index_.holds(inside)) add(inside);
          });
        });
      });
  const auto add_thinned = [&](const Sample& sample) {
    const std::optional<Sample> within =
        sample.strand == kInSomeSpan ? part_within(period_, info, sample) : std::nullopt;
    if (within && filter_.admits(sample)) add(*within);
  };
  for_each_other(recording, add_thinned);
  recording.spans().for_each(add_thinned);
  part.typical() = {};
  for (uint32_t i = 0; i < sums.size(); ++i) {
    const auto [event, state, stack, thread, class_name] = sums.key(i);
    if (sums.value(i).count == 0) continue;
    part.typical()[event].append({.event = static_cast<record::Event>(event),
                                  .state = static_cast<record::ThreadState>(state),
                                  .stack = stack,
                                  .thread = thread,
                                  .class_name = class_name,
                                  .count = sums.value(i).count,
                                  .weight = sums.value(i).weight});
  }
}

Status SlowSelector::check_any_spans() const {
  if (spans_ > 0) return Ok{};
  return Error{formatted(
      "No span ended in {}, so none can be selected. The application marks each request with belay.Span or "
      "async-profiler's Span, and of belay.Span's only those are recorded that last as long as --span (1ms)",
      period_ == Period{} ? "the recording" : "that period")};
}

Result<Notes> SlowSelector::verdict() const {
  const std::string least = readable_duration(least_ns_);
  const std::string thinned = formatted(
      "At least {} of {} or more {} thinned away to stay within memlimit, which keeps the slowest of each "
      "period",
      counted(thinned_slow_, "span"), least, thinned_slow_ == 1 ? "was" : "were");
  if (found_.empty() && thinned_slow_ > 0) return Error{thinned + ". Ask for a longer period"};
  if (found_.empty()) {
    return Error{formatted("No span took {} or more. The slowest of {} took {}", least, chosen_,
                           readable_duration(longest_ns_))};
  }
  Notes notes;
  if (thinned_slow_ > 0) notes.push_back(thinned + ". They count among the others.");
  if (least_ns_ < threshold_ns_) {
    notes.push_back(
        formatted("Spans under {} were not recorded. For those, start the session with a lower --span.",
                  readable_duration(threshold_ns_)));
  }
  return notes;
}

}  // namespace belay::profile
