#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "agent/profile/model/model.h"
#include "agent/sources/source.h"

namespace belay::control {

// Where the things came from that a tracker follows for one recording. When they are too many, each has the
// same chance to stay, and those that do stand for the others.
class Tracked {
 public:
  // Whether another recording has that slot, for the thing of that time.
  using Shared = std::function<bool(uint16_t slot, uint64_t time)>;

  explicit Tracked(sources::Tracker& tracker) : tracker_(&tracker) {}

  // False if it does without this one. It keeps to `most`.
  bool add(uint16_t slot, profile::Sample sample, size_t most);
  bool has(uint16_t slot, uint64_t time) const {
    return samples_.contains(slot) && samples_.at(slot).time == time;
  }
  std::map<uint16_t, profile::Sample>& samples() { return samples_; }
  size_t size() const { return samples_.size(); }
  bool thinned() const { return thinned_; }

  void forget_collected();
  void halve();
  void drop_all();
  // Gives the slots of those that were dropped back to the tracker.
  void release_dropped(const Shared& shared);

 private:
  bool wins(uint64_t one_in);

  sources::Tracker* tracker_;
  std::map<uint16_t, profile::Sample> samples_;  // By slot.
  std::vector<std::pair<uint16_t, uint64_t>> dropped_;
  uint64_t stride_ = 1;          // How many each new one stands for.
  uint64_t heavy_ = UINT64_MAX;  // The few that weigh more always stay: a draw would swing the total.
  uint64_t random_ = 0;
  size_t added_ = 0;  // Since the collected ones were last forgotten.
  bool thinned_ = false;
};

}  // namespace belay::control
