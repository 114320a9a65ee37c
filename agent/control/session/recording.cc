#include "agent/control/session/recording.h"

#include <algorithm>

#include "agent/plumbing/calendar.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/profile/views/selection.h"
#include "agent/resident/clock.h"

namespace belay::control {
namespace {

using profile::Profile;
using profile::Sample;

constexpr ptrdiff_t kMostPastNotes = 32;
constexpr size_t kBytesPerTracked = sizeof(Sample) + 48;  // With the map's node.

void append_bounded(profile::JvmLog& log, std::span<const profile::JvmEvent> events) {
  // So that the vector's room stops at 4,096.
  constexpr size_t kMostJvmEvents = 4000;
  for (const profile::JvmEvent& event : events) {
    log.push_back(event);
    profile::coarsen(log, kMostJvmEvents);
  }
}

void note_thinning(Profile& profile, uint64_t until, calendar::Zone zone) {
  uint64_t entries = 0;
  for (const Metric metric : profile.metrics()) {
    if (!traits_of(metric).snapshot)
      profile.for_each_sample(metric, [&](const Sample& sample) { entries += sample.time <= until ? 1 : 0; });
  }
  if (entries == 0) return;
  profile.quality().note(
      formatted("Samples up to {} were thinned to stay within memlimit, the oldest most: the {} here carry "
                "the weight of all. "
                "Totals are exact; the shares of rare stacks and of short periods are estimates.",
                clock_time(profile.info().wall_time_of({.time = until}), zone), entries));
}

}  // namespace

std::string clock_time(uint64_t wall_ns, calendar::Zone zone) {
  return calendar::instant_text(wall_ns - (wall_ns % resident::kNanosPerSecond), zone);
}

void Recording::count_time(uint64_t from, uint64_t until) {
  profile_.info().duration_ns += until - from;
  sampled_ns_ += until - from;
  counted_until_ = until;
}

void Recording::add_jvm_events(std::span<const profile::JvmEvent> events) {
  append_bounded(profile_.jvm_log(), events);
}

Profile Recording::period() const {
  Profile copy = profile_;
  if (period_thinned_) note_thinning(copy, thinned_until_, {});
  return copy;
}

Result<Profile> Recording::history(const Selection& selection) const {
  Profile whole = profile_;
  whole.info() = whole_info();
  whole.quality() = whole_quality();
  whole.jvm_log().insert(whole.jvm_log().begin(), past_.jvm_log.begin(), past_.jvm_log.end());
  whole.logs() = past_.logs;
  for (size_t event = 0; event < kEvents.size(); ++event) whole.logs()[event].append(profile_.logs()[event]);
  if (!selection.empty()) {
    // People ask by today's clock, which may have been set since the start. Pauses count too.
    profile::Info& info = whole.info();
    info.start_wall_ns = calendar::now_ns() - (resident::now() - info.start_monotonic_ns);
    info.duration_ns = counted_until_ - info.start_monotonic_ns;
  }
  Result<Profile> chosen = selection.empty() ? std::move(whole) : profile::select(whole, selection);
  if (chosen && thinned_until_ != 0) note_thinning(*chosen, thinned_until_, profile::zone_of(selection));
  return chosen;
}

profile::Info Recording::whole_info() const {
  profile::Info info = profile_.info();
  if (past_.info.start_wall_ns == 0) return info;
  info.merge({.events = past_.info.events});
  info.start_wall_ns = past_.info.start_wall_ns;
  info.start_monotonic_ns = past_.info.start_monotonic_ns;
  info.duration_ns += past_.info.duration_ns;
  return info;
}

profile::Quality Recording::whole_quality() const {
  profile::Quality quality = past_.quality;
  quality.merge(profile_.quality());
  quality.recorded += profile_.quality().recorded;
  quality.memory_bytes = profile_.quality().memory_bytes;
  return quality;
}

std::string Recording::reach() const {
  const profile::Info info = whole_info();
  return formatted("History: {}, from {}{}\n", readable_duration(counted_until_ - info.start_monotonic_ns),
                   clock_time(info.start_wall_ns),
                   thinned_until_ == 0
                       ? ""
                       : "; thinned up to " + clock_time(info.wall_time_of({.time = thinned_until_})));
}

void Recording::begin_period(profile::Info info, bool keep_last) {
  if (keep_last) {
    append_bounded(past_.jvm_log, profile_.jvm_log());
    past_.info = whole_info();
    past_.quality = whole_quality();
    // A Quality takes only so many, and must have room for new ones.
    profile::Notes& notes = past_.quality.notes;
    notes.erase(notes.begin(), notes.end() - std::min(std::ssize(notes), kMostPastNotes));
    for (size_t event = 0; event < kEvents.size(); ++event) {
      if (!traits_of(kEvents[event].metric).snapshot) past_.logs[event].append(profile_.logs()[event]);
    }
  } else {
    thinned_until_ = 0;
  }
  profile_.info() = std::move(info);
  profile_.quality() = {};
  profile_.logs() = {};
  profile_.jvm_log().clear();
  period_thinned_ = false;
}

void Recording::update_snapshot(sources::Tracker& tracker) {
  profile_.clear_event(tracker.event());
  if (tracked(tracker).thinned())
    quality().note(formatted(
        "There were too many {} to follow all that were sampled, so their bytes are a rougher estimate.",
        tracker.event() == record::Event::kLive ? "live objects" : "unfreed blocks"));
  for (auto [slot, sample] : tracked(tracker).samples()) {
    sample.event = tracker.event();
    sample.weight = tracker.part_left(slot, sample.weight);
    if (tracker.survived(slot, sample.time)) profile_.add(sample);
  }
}

size_t Recording::tracked_count() const {
  size_t count = 0;
  for (const auto& [tracker, things] : tracked_) count += things.size();
  return count;
}

size_t Recording::entries() const {
  return profile::thinnable_entries(past_.logs) + profile::thinnable_entries(profile_.logs()) +
         tracked_count();
}

size_t Recording::bytes() const {
  size_t bytes = profile_.bytes() + (tracked_count() * kBytesPerTracked);
  for (const profile::SampleLog& log : past_.logs) bytes += log.bytes();
  return bytes + (past_.jvm_log.capacity() * sizeof(profile::JvmEvent));
}

void Recording::prune(const Alive& alive, const profile::Breather& breather) {
  std::vector<Sample*> held;
  for (auto& [tracker, things] : tracked_) {
    things.forget_collected();
    for (auto& [slot, sample] : things.samples()) held.push_back(&sample);
  }
  profile_.prune(past_.logs, held, alive, breather);
}

// What an entry costs depends on how much of its stack it shares, and shows only after pruning. Memory may
// also have gone to threads without samples, which pruning alone frees.
void Recording::shrink(size_t most_bytes, const Alive& alive, const profile::Breather& breather) {
  constexpr int kMostRounds = 5;
  size_t most_entries = bytes_per_entry_ == 0 ? SIZE_MAX : most_bytes / bytes_per_entry_;
  for (int round = 0; round < kMostRounds; ++round) {
    // As a last resort, threads give up their own totals.
    if (entries() > most_entries)
      thin(round + 1 < kMostRounds ? profile::Allowance{most_entries} : profile::Allowance{most_entries, 0},
           breather);
    prune(alive, breather);
    bytes_per_entry_ = bytes() / std::max<size_t>(entries(), 1);
    if (bytes() <= most_bytes + (most_bytes / 4)) return;
    most_entries = std::min(most_entries, entries()) * most_bytes / bytes();
  }
}

// The current period may still have to be written to a file, so history gives way first.
void Recording::thin(profile::Allowance allowance, const profile::Breather& breather) {
  constexpr size_t kLeastEntries = 128;
  for (auto& [tracker, things] : tracked_) {
    things.forget_collected();
    if (things.size() <= std::max(allowance.entries / 2, kLeastEntries)) continue;
    things.halve();
    update_snapshot(*tracker);
  }
  const size_t room = std::max(sources::excess(allowance.entries, tracked_count()), kLeastEntries);
  const size_t for_period = room - std::min(profile::thinnable_entries(past_.logs), room / 4);
  const auto thin_to = [&](profile::SampleLogs& logs, size_t most, const profile::SampleLog& later_spans) {
    const uint64_t until =
        profile::thinnable_entries(logs) > most
            ? profile::thin(logs, resident::now(), {most, allowance.spare}, breather, later_spans)
            : 0;
    thinned_until_ = std::max(thinned_until_, until);
    return until != 0;
  };
  period_thinned_ |= thin_to(profile_.logs(), for_period, {});
  thin_to(past_.logs, room - std::min(profile::thinnable_entries(profile_.logs()), for_period),
          profile_.spans());
}

}  // namespace belay::control
