#include "agent/control/session/feeds.h"

#include <algorithm>

#include "agent/control/shared_state.h"
#include "agent/resident/clock.h"

namespace belay::control {

using sources::excess;

void Feeds::remove(const Subscriber& subscriber) {
  feeds_.remove_if([&](const Feed& feed) { return &feed.subscriber == &subscriber; });
}

SamplingSettings Feeds::wanted() const {
  SamplingSettings all = leader().sampling();
  for (const Feed& feed : feeds_) {
    const SamplingSettings& own = feed.subscriber.options();
    if (own.has(Metric::kCpu) && !all.has(Metric::kCpu)) {
      all.engine = own.engine;
      all.all_user = own.all_user;
      all.cpu_signal = own.cpu_signal;
      all.cpu_helper = own.cpu_helper;
    }
    if (&feed.subscriber != &leader())
      all.traced.insert(all.traced.end(), own.traced.begin(), own.traced.end());
    if (own.has(Metric::kCounter) && !all.has(Metric::kCounter)) all.counter = own.counter;
    if (all.wall_signal == 0) all.wall_signal = own.wall_signal;
    if (own.window.any()) all.window = own.window;
    for (const Metric metric : kEveryMetric) {
      if (traits_of(metric).interval_from != metric || !own.takes(metric)) continue;
      all.interval_of(metric) =
          std::min(own.interval_of(metric), all.takes(metric) ? all.interval_of(metric) : UINT64_MAX);
    }
    for (const Metric metric : own.events) {
      if (!all.has(metric)) all.events.push_back(metric);
    }
  }
  return all;
}

bool Feeds::are_left_on(Metric metric) const {
  constexpr uint64_t kLeftOnAfter = 60 * resident::kNanosPerSecond;
  return std::ranges::all_of(feeds_, [&](const Feed& feed) {
    return !feed.subscriber.options().takes(metric) ||
           feed.subscriber.recording()->sampled_ns() >= kLeftOnAfter;
  });
}

// `live` has few samples as it is. Of the formats, only JFR tells the gate which samples came of one object.
bool Feeds::allow_pacing() const {
  return are_left_on(Metric::kAlloc) && std::ranges::none_of(feeds_, [](const Feed& feed) {
           const options::Options& own = feed.subscriber.options();
           const bool may_be_gated = !own.file.empty() && !own.loop && own.output.format != Format::kJfr;
           return own.takes(Metric::kAlloc) &&
                  (own.alloc_interval_given || own.has(Metric::kLive) || may_be_gated);
         });
}

void Feeds::warn(const std::string& text) const {
  for (const Feed& feed : feeds_) feed.subscriber.warn(text);
}

std::vector<Subscriber*> Feeds::holders() const {
  std::vector<Subscriber*> all;
  bool has_kept = kept_ == nullptr;
  for (const Feed& feed : feeds_) {
    all.push_back(&feed.subscriber);
    has_kept = has_kept || feed.subscriber.recording() == kept_->recording();
  }
  if (!has_kept) all.push_back(kept_);
  return all;
}

// An eighth of the limit is left for an output. What that takes soon comes back, and is no reason to thin.
void Feeds::stay_within_memory(size_t reserved, const profile::Breather& breather) {
  const std::vector<Subscriber*> all = holders();
  const auto bytes_of = [](const Subscriber* one) { return one->recording()->bytes(); };
  const auto held = [&] {
    size_t bytes = 0;
    for (const Subscriber* one : all) bytes += bytes_of(one);
    return bytes;
  };
  const size_t limit = memory_budget().limit();
  const size_t before = held();
  if (shared_state().profiles_on_loan.load() == 0) other_bytes_ = excess(memory_budget().used(), before);
  const size_t room = std::max(excess(limit, other_bytes_ + reserved + (limit / 8)), limit / 16);
  if (before <= std::max(room, least_reached_ + (room / 8))) return;

  for (size_t turn = 0; turn < all.size() && held() > room * 7 / 8; ++turn) {
    Subscriber& largest = **std::ranges::max_element(all, {}, bytes_of);
    const size_t own = bytes_of(&largest);
    const size_t most = std::max(excess(own, held() - (room * 5 / 8)), own / 4);
    largest.recording()->shrink(most, prepare_renumbering(largest), breather);
    release_dropped(*largest.recording());
  }
  least_reached_ = held() > room * 7 / 8 ? held() : 0;
}

void Feeds::prune(Subscriber& subscriber) { subscriber.recording()->prune(prepare_renumbering(subscriber)); }

Recording::Alive Feeds::prepare_renumbering(Subscriber& subscriber) {
  subscriber.before_renumbering();
  for (Feed& feed : feeds_) {
    if (&feed.subscriber != &subscriber) continue;
    feed.decoder.reset();
    feed.outline.reset();
  }
  return [this](uint32_t thread) { return threads_.alive(static_cast<pid_t>(thread)); };
}

// The tracker's slots are for all, and the leader must not run short of them because of the others.
bool Feeds::track(const Feed& feed, sources::Tracker& tracker, uint16_t slot,
                  const profile::Sample& sample) const {
  const bool yields = &feed.subscriber != &leader() && leader().options().has(metric_of(tracker.event()));
  const bool kept = feed.recording().tracked(tracker).add(
      slot, sample, yields ? tracker.slots() / 16 : tracker.slots() * 3 / 4);
  release_dropped(feed.recording());
  return kept;
}

void Feeds::release_tracked(const Subscriber& subscriber) const {
  for (auto& [tracker, things] : subscriber.recording()->tracked()) things.drop_all();
  release_dropped(*subscriber.recording());
}

void Feeds::release_dropped(Recording& recording) const {
  for (auto& [tracker, things] : recording.tracked()) {
    things.release_dropped([&, of = tracker](uint16_t slot, uint64_t time) {
      return std::ranges::any_of(
          holders(), [&](const Subscriber* one) { return one->recording()->tracked(*of).has(slot, time); });
    });
  }
}

}  // namespace belay::control
