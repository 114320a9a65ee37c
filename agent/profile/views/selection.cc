#include "agent/profile/views/selection.h"

#include <algorithm>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"

namespace belay::profile {
namespace {

// As the Decoder counts them: by the break that is nearest to the root.
void count_broken_stacks(Profile& profile) {
  auto& broken = profile.quality().broken;
  broken = {};
  for (const Metric metric : kEveryMetric) {
    if (traits_of(metric).snapshot) continue;
    profile.for_each_sample(metric, [&](const Sample& sample) {
      uint64_t* counter = nullptr;
      for (StackId id = sample.stack; id != 0; id = profile.stacks()[id].caller) {
        const Function& function = profile.function_in(profile.stacks()[id].frame);
        if (function.origin != Origin::kProblem) continue;
        const auto* reason = std::ranges::find(record::kBreakNames, profile.strings()[function.name]);
        if (reason != record::kBreakNames.end()) counter = &broken[reason - record::kBreakNames.begin()];
      }
      if (counter != nullptr) *counter += sample.count;
    });
  }
}

// They are of the whole JVM, so only a period selects among them.
JvmLog jvm_events_within(const Period& period, const Profile& recording) {
  const Info& info = recording.info();
  JvmLog within;
  for (JvmEvent event : recording.jvm_log()) {
    event.time = info.wall_time_of({.time = event.time});
    if (const std::optional<JvmEvent> part = part_between(event, period.from, period.to))
      within.emplace_back(*part).time = info.sample_time_at(part->time);
  }
  return within;
}

// Losses, faults and audits have no time or thread, so they cannot be shared out.
void restate_quality(Profile& profile, Notes& notes) {
  const Quality whole = std::exchange(profile.quality(), {});
  Quality& quality = profile.quality();
  quality.attempted = quality.recorded = whole.recorded;
  quality.notes = whole.notes;
  count_broken_stacks(profile);
  if (whole.lost_total() > 0) {
    notes.push_back(
        formatted("The data that this was selected from lost {} of {}; any of them may belong here.",
                  whole.lost_total(), counted(whole.attempted, "sample")));
  }
  if (whole.contained_faults > 0) {
    notes.push_back(formatted("The data that this was selected from had {}{}{}.",
                              counted(whole.contained_faults, "contained fault"),
                              whole.fault.empty() ? "" : ": ", whole.fault));
  }
}

}  // namespace

Result<Profile> select(const Profile& profile, const Selection& selection) {
  if (selection.empty()) return profile;
  const std::optional<Period> extent = extent_of(profile);
  const Coverage coverage = extent ? Coverage({*extent}) : Coverage();
  const Result<Period> period = resolve(selection, coverage);
  if (!period) return period.error();
  Selector selector(selection, *period);
  if (SlowSelector* slow = selector.slow()) slow->survey(profile);
  Result<Profile> part = selector.cut(profile);
  if (!part) return part;
  if (const Status finished = selector.finish(*part, coverage); !finished) return finished.error();
  return part;
}

Profile slow_or_whole(Profile profile, uint64_t slower_than_ns, Format format) {
  if (slower_than_ns == 0 || profile.quality().slower_than_ns != 0 || format == Format::kJfr) return profile;
  Result<Profile> slow = select(profile, {.slower_than_ns = slower_than_ns});
  if (slow) return *std::move(slow);
  profile.quality().note(slow.error().message + ". All samples are shown.");
  return profile;
}

Result<Profile> Selector::cut(const Profile& recording) {
  const Info& info = recording.info();
  if (selection_.has_filters() && recording.threads().size() == 1 && recording.quality().recorded > 0)
    return Error{
        "The samples have no threads or labels. In collapsed stacks, --include can match a thread's frame"};
  const Period extent = extent_of(recording).value_or(Period{0, 1});
  Profile part = recording;
  part.logs() = {};
  part.jvm_log() = jvm_events_within(period_, recording);
  part.quality().recorded = 0;
  filter_.begin(recording);
  bool timeless = false;
  for (const Metric metric : kEveryMetric) {
    if (traits_of(metric).snapshot || slow_) continue;
    recording.for_each_sample(metric, [&](const Sample& sample) {
      timeless |= sample.time == 0;
      const std::optional<Sample> within = part_within(period_, info, sample);
      if (within && filter_.admits(*within)) part.add(*within);
    });
  }
  if (timeless && selection_.has_period())
    return Error{"Some samples have no time, so no period can be selected"};
  if (slow_) slow_->cut(recording, part);
  cut_snapshots(recording, extent, part);

  if (info.ending &&
      !period_.overlaps({info.ending->wall_ns - calendar::kNanosInSecond, info.ending->wall_ns + 1}))
    part.info().ending.reset();
  if (info.start_wall_ns != 0) {
    const uint64_t start = std::clamp(extent.from, period_.from, period_.to);
    part.info().start_monotonic_ns = info.sample_time_at(start);
    part.info().start_wall_ns = start;
    part.info().duration_ns = std::clamp(extent.to, start, period_.to) - start;
  }
  return part;
}

void Selector::cut_snapshots(const Profile& recording, const Period& extent, Profile& part) {
  const auto takes = [&](Metric metric, const Period& period) {
    uint64_t& latest = snapshot_times_[static_cast<size_t>(metric)];
    if (period_.overlaps(period)) latest = std::max(latest, period.to);
    return period_.overlaps(period) || !selection_.has_period();
  };
  std::vector<Snapshot> snapshots = part.take_snapshots();
  for (const Metric metric : recording.metrics()) {
    if (!traits_of(metric).snapshot) continue;
    const bool is_own = std::ranges::count(snapshots, metric, &Snapshot::metric) == 0;
    // One of no process keeps a merge from taking the part for an empty snapshot.
    if (!is_own || !takes(metric, extent)) {
      part.add_snapshot({metric});
      continue;
    }
    recording.for_each_sample(metric, [&](const Sample& sample) {
      if (admits(sample)) part.add(sample);
    });
  }
  for (Snapshot& snapshot : snapshots) {
    // A period that ends about where a loop's file does is not meant to reach into the next.
    const uint64_t seam =
        std::min({calendar::kNanosInSecond, period_.length() / 2, snapshot.recording.duration_ns / 2});
    if (!takes(snapshot.metric, {snapshot.recording.start_wall_ns + seam, snapshot.end()})) continue;
    std::erase_if(snapshot.samples, [&](const Sample& sample) { return !admits(sample); });
    snapshot.replaced = false;
    part.add_snapshot(std::move(snapshot));
  }
}

Notes Selector::notes_on_period(const Info& info, const Coverage& coverage) const {
  const calendar::Zone zone = zone_of(selection_);
  const Period held{info.start_wall_ns, info.start_wall_ns + info.duration_ns};
  Notes notes;
  std::vector<Period> gaps;
  for (size_t i = 1; i < coverage.runs().size(); ++i) {
    const Period gap{coverage.runs()[i - 1].to, coverage.runs()[i].from};
    if (gap.overlaps(period_)) gaps.push_back(gap);
  }
  if (!gaps.empty()) notes.push_back(formatted("There is no data for {}.", periods_text(gaps, zone)));
  for (const Metric metric : kEveryMetric) {
    const uint64_t taken = snapshot_times_[static_cast<size_t>(metric)];
    const uint64_t apart = std::max(taken, held.to) - std::min(taken, held.to);
    if (!traits_of(metric).snapshot || info.find(metric) == nullptr || apart <= calendar::kNanosInSecond)
      continue;
    if (taken == 0) {
      notes.push_back(formatted("No recording of this period says {}; ask for a longer one.",
                                traits_of(metric).snapshot_tells));
      continue;
    }
    notes.push_back(formatted("{} shows {} at the end of a recording, {} {} the end of this period.",
                              name_of(metric), traits_of(metric).snapshot_tells, readable_duration(apart),
                              taken > held.to ? "after" : "before"));
  }
  return notes;
}

Status Selector::finish(Profile& parts, const Coverage& coverage) const {
  if (Status any = slow_ ? slow_->check_any_spans() : Ok{}; !any) return any;
  const Result<Notes> unmatched = filter_.verdict();
  if (!unmatched) return unmatched.error();
  const Info& info = parts.info();
  std::vector<std::string> terms = filter_.terms();
  Notes notes = *unmatched;
  if (slow_) {
    const Result<Notes> of_spans = slow_->verdict();
    if (!of_spans) return of_spans.error();
    notes.insert(notes.end(), of_spans->begin(), of_spans->end());
    terms.push_back(formatted("spans of {} or more", readable_duration(selection_.slower_than_ns)));
  }
  const bool filtered = selection_.has_filters() || slow_;
  bool is_whole = true;
  if (selection_.has_period()) {
    is_whole = period_.contains(coverage.whole());
    const Period held{info.start_wall_ns, info.start_wall_ns + info.duration_ns};
    terms.insert(terms.begin(), periods_text({held}, zone_of(selection_)));
    if ((selection_.from || selection_.last_ns != 0) && period_.from < coverage.whole().from)
      terms.front() += " (the data begins there)";
    for (std::string& note : notes_on_period(info, coverage)) notes.push_back(std::move(note));
  }
  notes.insert(notes.begin(), formatted("Selected: {}.", joined(terms, ", ")));
  if (!is_whole || filtered) restate_quality(parts, notes);
  Quality& quality = parts.quality();
  quality.filtered = filtered;
  quality.slower_than_ns = selection_.slower_than_ns;
  quality.thinned_slow = slow_ ? slow_->thinned_slow() : 0;
  // Not by Quality::note, which would drop them after many others.
  quality.notes.insert(quality.notes.begin(), notes.begin(), notes.end());
  return Ok{};
}

}  // namespace belay::profile
