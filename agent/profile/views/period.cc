#include "agent/profile/views/period.h"

#include <algorithm>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/words.h"

namespace belay::profile {
namespace {

using calendar::kNanosInSecond;
using calendar::Reading;

uint64_t later_by(uint64_t time, uint64_t length) { return time + std::min(length, UINT64_MAX - time); }

// amount * part / whole, for a part that is no larger than the whole.
uint64_t portion(uint64_t amount, uint64_t part, uint64_t whole, bool round_up = false) {
  return static_cast<uint64_t>(((__uint128_t{amount} * part) + (round_up ? whole - 1 : 0)) / whole);
}

// The nearest time after `instant`, or with a step of -1 before it, at which the clocks show that time of
// day.
Reading next_showing(const Moment& time_of_day, uint64_t instant, int step) {
  const int64_t day = calendar::day_of(instant, time_of_day.utc_offset);
  const Reading same_day = calendar::when_clocks_show(day, time_of_day.ns, time_of_day.utc_offset);
  const bool beyond = step > 0 ? same_day.instant_ns > instant : same_day.instant_ns < instant;
  return beyond ? same_day : calendar::when_clocks_show(day + step, time_of_day.ns, time_of_day.utc_offset);
}

Reading place(const Moment& moment, const Period& data) {
  if (moment.kind == Moment::Kind::kInstant) return {moment.ns, Ok{}};
  if (moment.kind == Moment::Kind::kBeforeEnd) return {data.to - std::min(data.to, moment.ns), Ok{}};
  Reading latest = next_showing(moment, data.to, -1);
  if (latest.instant_ns >= data.from) return latest;
  const Reading next = next_showing(moment, data.to - 1, 1);
  return next.instant_ns - data.to < data.from - latest.instant_ns ? next : latest;
}

std::string edge_text(uint64_t instant, calendar::Zone zone) {
  return calendar::instant_text(instant - (instant % (kNanosInSecond / 1000)), zone);
}

}  // namespace

std::optional<Period> extent_of(const Profile& profile) {
  const Info& info = profile.info();
  if (info.start_wall_ns == 0) return std::nullopt;
  Period extent{info.start_wall_ns, later_by(info.start_wall_ns, std::max<uint64_t>(info.duration_ns, 1))};
  for (const SampleLog& log : profile.logs()) {
    log.for_each([&](const Sample& sample) {
      // A timer's last tick stands for an interval that is yet to pass.
      const uint64_t span = sample.span();
      const uint64_t ahead =
          traits_of(metric_of(sample.event)).is_timer() ? span / std::max<uint64_t>(sample.count, 1) : 0;
      extent.to =
          std::max(extent.to, later_by(info.wall_time_of(sample), std::max<uint64_t>(span - ahead, 1)));
    });
  }
  return extent;
}

Coverage::Coverage(std::vector<Period> recordings) {
  std::ranges::sort(recordings, {}, &Period::from);
  for (const Period& recording : recordings) {
    if (runs_.empty() || recording.from > later_by(runs_.back().to, kNanosInSecond))
      runs_.push_back(recording);
    runs_.back().to = std::max(runs_.back().to, recording.to);
  }
}

Result<Period> resolve(const Selection& selection, const Period& data) {
  const auto& [first, last] = std::pair(selection.from, selection.to);
  Reading from = first ? place(*first, data) : Reading{0, Ok{}};
  Reading to = last ? place(*last, data) : Reading{UINT64_MAX, Ok{}};
  const bool floating_from = first && last && first->kind == Moment::Kind::kTimeOfDay;
  const bool floating_to = first && last && last->kind == Moment::Kind::kTimeOfDay;
  if (floating_from) from = next_showing(*first, floating_to ? data.to : to.instant_ns, -1);
  if (floating_to) to = next_showing(*last, from.instant_ns, 1);
  for (const Reading* edge : {&from, &to}) {
    if (!edge->sure) return Error{"That time of day is ambiguous: " + edge->sure.error().message};
  }
  Period period{from.instant_ns, to.instant_ns};
  if (selection.last_ns != 0) {
    const uint64_t end = last ? period.to : data.to;
    period.from = end - std::min(end, selection.last_ns);
  }

  const calendar::Zone zone = zone_of(selection);
  if (period.from >= period.to)
    return Error{
        formatted("The period must end after it begins, and it is {}", periods_text({period}, zone))};
  // Such as 14:10 to 14:05.
  if ((floating_from || floating_to) && period.length() > calendar::kSecondsInDay / 2 * kNanosInSecond &&
      calendar::day_of(period.from, zone) != calendar::day_of(period.to - 1, zone)) {
    return Error{
        formatted("The times may be swapped. To ask for {}, give both dates", periods_text({period}, zone))};
  }
  return period;
}

Result<Period> resolve(const Selection& selection, const Coverage& coverage) {
  if (!selection.has_period()) return Period{};
  if (coverage.empty()) return Error{"The samples have no times, so no period can be selected"};
  Result<Period> period = resolve(selection, coverage.whole());
  if (!period ||
      std::ranges::any_of(coverage.runs(), [&](const Period& run) { return run.overlaps(*period); }))
    return period;
  const calendar::Zone zone = zone_of(selection);
  std::string asked = "for " + periods_text({*period}, zone);
  if (!selection.to) asked = "after " + edge_text(period->from, zone);
  if (period->from == 0) asked = "before " + edge_text(period->to, zone);
  return Error{
      formatted("There is no data {}. The data covers {}", asked, periods_text(coverage.runs(), zone))};
}

calendar::Zone zone_of(const Selection& selection) {
  return selection.from.value_or(Moment{}).utc_offset ? selection.from->utc_offset
                                                      : selection.to.value_or(Moment{}).utc_offset;
}

std::string periods_text(const std::vector<Period>& periods, calendar::Zone zone) {
  constexpr size_t kAtEachEnd = 2;
  std::vector<std::string> texts;
  for (size_t i = 0; i < periods.size(); ++i) {
    if (i < kAtEachEnd || i + kAtEachEnd >= periods.size()) {
      texts.push_back(
          formatted("{} to {}", edge_text(periods[i].from, zone), edge_text(periods[i].to, zone)));
    } else if (i == kAtEachEnd) {
      texts.push_back(formatted("{} more", periods.size() - (2 * kAtEachEnd)));
    }
  }
  return joined(texts, ", ");
}

std::optional<Sample> part_within(const Period& period, const Info& info, Sample sample) {
  const uint64_t start = info.wall_time_of(sample);
  const uint64_t span = sample.span();
  const Period own{start, later_by(start, std::max<uint64_t>(span, 1))};
  if (period.contains(own)) return sample;
  if (sample.event == record::Event::kSpan)
    return period.contains({own.to - 1, own.to}) ? std::optional(sample) : std::nullopt;
  if (!period.overlaps(own) || span == 0 || sample.count == 0) return std::nullopt;

  // Everything is a difference of running totals, so that no rounding adds up.
  uint64_t begin = std::max(period.from, own.from) - start;
  uint64_t end = std::min(period.to, own.to) - start;
  const uint64_t first_tick = portion(sample.count, begin, span, true);
  const uint64_t end_tick = portion(sample.count, end, span, true);
  if (traits_of(metric_of(sample.event)).is_timer()) {
    if (first_tick == end_tick) return std::nullopt;
    begin = portion(span, first_tick, sample.count);
    end = portion(span, end_tick, sample.count);
    sample.weight =
        portion(sample.weight, end_tick, sample.count) - portion(sample.weight, first_tick, sample.count);
  } else {
    sample.weight = portion(sample.weight, end, span) - portion(sample.weight, begin, span);
  }
  sample.count = std::max<uint64_t>(end_tick - first_tick, 1);
  sample.time += begin;
  if (sample.detail != 0) sample.detail = end - begin;
  return sample;
}

}  // namespace belay::profile
