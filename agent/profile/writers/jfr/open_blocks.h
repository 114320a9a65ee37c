#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "agent/profile/model/profile.h"
#include "agent/profile/writers/jfr/fields.h"

namespace belay::profile::jfr {

// The profiler.Malloc events that have no profiler.Free yet. Other readers find leaks by pairing the two, so
// a Free is written for each block that the profile's snapshot lacks. The number that pairs them is never
// used again, so it does not matter how late the Free comes.
class OpenBlocks {
 public:
  explicit OpenBlocks(const Profile& profile) : profile_(profile) {}

  // Returns its number.
  uint64_t open(const Sample& sample, uint64_t ticks) {
    last_number_ = std::max(last_number_ + 1, ticks);
    if (profile_.info().find(Metric::kLeak) != nullptr)
      blocks_.push_back({last_number_, sample.time, ticks, sample.weight});
    return last_number_;
  }
  size_t newly_opened() const { return blocks_.size() - left_open_; }

  // The snapshot must be as new as the blocks. It knows them by their times, which samples may lack.
  void close_freed(std::string& events, uint64_t ticks) {
    if (blocks_.empty()) return;
    std::map<uint64_t, uint64_t> unfreed;
    profile_.for_each_sample(Metric::kLeak,
                             [&](const Sample& sample) { unfreed[sample.time] += sample.weight; });
    std::erase_if(blocks_, [&](const Block& block) {
      if (const auto left = unfreed.find(block.time); left != unfreed.end() && left->second != 0) {
        left->second -= std::min(left->second, block.weight);
        return false;
      }
      put_event(events, TypeId::kFree, fields(std::max(ticks, block.ticks + 1), 0U, 0U, block.number));
      return true;
    });
    left_open_ = blocks_.size();
  }

 private:
  struct Block {
    uint64_t number;
    uint64_t time;
    uint64_t ticks;
    uint64_t weight;
  };

  const Profile& profile_;
  std::vector<Block> blocks_;
  size_t left_open_ = 0;
  uint64_t last_number_ = 0;
};

}  // namespace belay::profile::jfr
