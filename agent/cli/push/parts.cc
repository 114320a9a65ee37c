#include "agent/cli/push/parts.h"

#include <algorithm>

namespace belay::cli::pushing {

using profile::Sample;

Parts::Parts(profile::Profile profile, uint64_t after_wall_ns)
    : profile_(std::move(profile)), newest_wall_ns_(after_wall_ns) {
  profile_.clear_event(record::Event::kSpan);  // They have no stacks, and a receiver gets them by tracing.
  for (const record::Event event : kEveryEvent) {
    if (traits_of(metric_of(event)).companion) profile_.clear_event(event);
  }
  // Counted first: the samples are most of the command's memory, which a growing vector would treble.
  size_t count = 0;
  for (const Metric metric : kEveryMetric) profile_.for_each_sample(metric, [&](const Sample&) { ++count; });
  samples_.reserve(count);
  for (const Metric metric : kEveryMetric) {
    const auto first = static_cast<ptrdiff_t>(samples_.size());
    profile_.for_each_sample(metric, [&](const Sample& sample) {
      const uint64_t time = profile_.info().start_wall_ns + offset_of(sample);
      if (after_wall_ns != 0 && time <= after_wall_ns) return;
      newest_wall_ns_ = std::max(newest_wall_ns_, time);
      samples_.push_back(sample);
    });
    std::stable_sort(samples_.begin() + first, samples_.end(), [&](const Sample& one, const Sample& other) {
      return offset_of(one) < offset_of(other);
    });
  }
}

// Within the recording: a wait can begin before it. A snapshot is of its end.
uint64_t Parts::offset_of(const Sample& sample) const {
  const profile::Info& info = profile_.info();
  const uint64_t last = std::max<uint64_t>(info.duration_ns, 1) - 1;
  if (traits_of(metric_of(sample.event)).snapshot) return last;
  return std::min(std::max(info.wall_time_of(sample), info.start_wall_ns) - info.start_wall_ns, last);
}

profile::Excerpt Parts::at(size_t position, size_t most) const {
  // Periods are of equal length, so that a recording of 15.1 s is not cut in two.
  constexpr auto kWanted = static_cast<uint64_t>(std::chrono::nanoseconds(kPeriod).count());
  const uint64_t duration = std::max<uint64_t>(profile_.info().duration_ns, 1);
  const uint64_t length = ((duration - 1) / std::max<uint64_t>((duration + (kWanted / 2)) / kWanted, 1)) + 1;

  const Metric metric = metric_of(samples_[position].event);
  const uint64_t period = offset_of(samples_[position]) / length;
  const auto belongs = [&](size_t index) {
    return index < samples_.size() && metric_of(samples_[index].event) == metric &&
           offset_of(samples_[index]) / length == period;
  };
  size_t end = position + 1;
  while (end - position < most && belongs(end)) ++end;
  const uint64_t from =
      position > 0 && belongs(position - 1) ? offset_of(samples_[position]) : period * length;
  const uint64_t to = belongs(end) ? offset_of(samples_[end]) : std::min((period + 1) * length, duration);
  return {profile_, metric, std::span(samples_).subspan(position, end - position),
          profile_.info().start_wall_ns + from, std::max<uint64_t>(to - from, 1)};
}

}  // namespace belay::cli::pushing
