#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <string>

#include "agent/profile/model/interner.h"
#include "agent/profile/model/model.h"

namespace belay::profile {

using SampleVisitor = std::function<void(const Sample&)>;

// The samples of one event: recent ones packed with their times, and older ones merged without.
class SampleLog {
 public:
  void append(const Sample& sample);
  void merge(const Sample& sample) { merged_[key_of(sample)].add(sample); }
  // Adds to an equal sample that compact() has merged, which takes no memory. False if there is none.
  bool merge_into_existing(const Sample& sample);
  // Returns how many samples lost their time.
  uint64_t compact();
  void for_each(record::Event event, const SampleVisitor& visit) const;

 private:
  struct Key {
    StackId stack;
    ThreadId thread;
    StringId class_name;
    StringId labels;
    uint32_t state;
  };
  struct Sums {
    uint64_t count = 0;
    uint64_t weight = 0;
    uint64_t detail = 0;  // Of each sample, times its count.

    void add(const Sample& sample);
  };

  static Key key_of(const Sample& sample);

  std::deque<std::string> blocks_;
  uint64_t last_time_ = 0;  // In the last block: times are stored as differences.
  DenseMap<Key, Sums> merged_;
};

}  // namespace belay::profile
