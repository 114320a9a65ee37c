#include "agent/control/session/tracked.h"

#include <algorithm>
#include <utility>

#include "safety/hash.h"

namespace belay::control {

bool Tracked::wins(uint64_t one_in) { return (random_ = hash_word(random_, samples_.size())) % one_in == 0; }

bool Tracked::add(uint16_t slot, profile::Sample sample, size_t most) {
  if (added_ >= most / 8) {
    forget_collected();
    if (size() > most - (most / 8)) halve();
    if (size() < most / 16 && stride_ > 1) stride_ /= 2;
  }
  const uint64_t stands_for = sample.weight > heavy_ ? 1 : stride_;
  if (!wins(stands_for)) return false;
  ++added_;
  sample.count *= stands_for;
  sample.weight *= stands_for;
  samples_[slot] = sample;
  return true;
}

void Tracked::forget_collected() {
  added_ = 0;
  std::erase_if(samples_,
                [&](const auto& entry) { return !tracker_->holds(entry.first, entry.second.time); });
}

// Those that already stand for more than a new one would have had their draw.
void Tracked::halve() {
  thinned_ = true;
  stride_ *= 2;
  uint64_t total = 0;
  for (const auto& [slot, sample] : samples_) total += sample.weight;
  heavy_ = total / std::max<size_t>(size(), 1) * 16;
  for (auto entry = samples_.begin(); entry != samples_.end();) {
    profile::Sample& sample = entry->second;
    if (sample.count >= stride_ || sample.weight > heavy_) {
      ++entry;
    } else if (wins(2)) {
      sample.count *= 2;
      sample.weight *= 2;
      ++entry;
    } else {
      dropped_.emplace_back(entry->first, sample.time);
      entry = samples_.erase(entry);
    }
  }
}

void Tracked::drop_all() {
  for (const auto& [slot, sample] : std::exchange(samples_, {})) dropped_.emplace_back(slot, sample.time);
}

void Tracked::release_dropped(const Shared& shared) {
  for (const auto& [slot, time] : std::exchange(dropped_, {})) {
    if (!shared(slot, time)) tracker_->release(slot, time);
  }
}

}  // namespace belay::control
