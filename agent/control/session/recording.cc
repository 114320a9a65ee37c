#include "agent/control/session/recording.h"

namespace belay::control {

std::shared_ptr<const profile::Profile> Recording::lend() {
  ++loans_;
  return {&profile_, [self = shared_from_this()](const profile::Profile* /*returned*/) { --self->loans_; }};
}

void Recording::account_for(const profile::Decoded& decoded, std::span<sources::Tracker* const> trackers) {
  quality().lose(decoded.loss, decoded.lost);
  if (!decoded.sample) return;
  for (const sources::Tracker* tracker : trackers) {
    if (tracker->holds(decoded.live_slot, decoded.sample->time))
      tracked_[tracker][decoded.live_slot] = *decoded.sample;
  }
}

void Recording::update_snapshot(const sources::Tracker& tracker) {
  profile_.clear_event(tracker.event());
  for (auto [slot, sample] : tracked_[&tracker]) {
    sample.event = tracker.event();
    if (tracker.survived(slot, sample.time)) (void)profile_.add(sample);
  }
}

void Recording::inherit(const Recording& earlier, const sources::Threads& threads) {
  profile_.inherit_threads(earlier.profile_,
                           [&](uint32_t id) { return threads.alive(static_cast<pid_t>(id)); });
  for (const auto& [tracker, samples] : earlier.tracked_) {
    for (const auto& [slot, sample] : samples) {
      if (tracker->holds(slot, sample.time))
        tracked_[tracker][slot] = profile_.import(earlier.profile_, sample);
    }
  }
}

void Recording::stay_within(const Budget& budget, size_t reserved) {
  const size_t eighth = budget.limit() / 8;
  const auto spent = [&] { return budget.available() < reserved + eighth; };
  const bool tight = budget.available() < reserved + (2 * eighth);
  const bool grown = budget.used() > used_after_compacting_ + (eighth / 4);
  if ((tight && grown) || (spent() && !refusing_)) {
    profile_.compact();
    used_after_compacting_ = budget.used();
  }
  // Once refused, growth waits for real room, or each drain would compact again.
  refusing_ = spent() || (refusing_ && tight);
  profile_.refuse_growth(refusing_);
}

}  // namespace belay::control
