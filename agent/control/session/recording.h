#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "agent/control/totals.h"
#include "agent/profile/model/profile.h"
#include "agent/profile/readers/decoder.h"
#include "agent/sources/source.h"
#include "agent/sources/threads.h"

namespace belay::control {

// The data of a session, or of one period of a loop. It survives a stop, and `resume` adds to it.
class Recording : public std::enable_shared_from_this<Recording> {
 public:
  profile::Profile& profile() { return profile_; }
  profile::Quality& quality() { return profile_.quality(); }

  // For another thread to read. The recording must not change while it is on loan.
  std::shared_ptr<const profile::Profile> lend();
  bool on_loan() const { return loans_.load() != 0; }

  // Counts a loss, or remembers where a tracked thing came from.
  void account_for(const profile::Decoded& decoded, std::span<sources::Tracker* const> trackers);
  void add_news_to(const Totals& totals) { totals.count(quality(), counted_in_totals_); }
  // Replaces the profile's samples of the tracker's event with those whose things survive now.
  void update_snapshot(const sources::Tracker& tracker);
  // For the next period of a loop.
  void inherit(const Recording& earlier, const sources::Threads& threads);

  // Keeps `reserved` bytes free, and room for an output: first by giving up times, then by refusing new
  // stacks.
  void stay_within(const Budget& budget, size_t reserved);

 private:
  profile::Profile profile_;
  std::map<const sources::Tracker*, std::map<uint16_t, profile::Sample>> tracked_;  // Then by slot.
  std::atomic<int> loans_{0};
  std::vector<uint64_t> counted_in_totals_;
  size_t used_after_compacting_ = 0;
  bool refusing_ = false;
};

}  // namespace belay::control
