#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "agent/profile/readers/jfr/chunk.h"

namespace belay::profile::jfr {

// The weight of a jdk.ObjectAllocationSample is what its thread has allocated since its last one. So a
// thread's first can hold all that it allocated before the recording (JDK-8307488, JDK-8362573).
class FirstAllocations {
 public:
  // Before the samples of each chunk that has some.
  void survey(const Chunk& chunk, uint32_t pid);
  // The part of a sample's weight that can have come about during the recording.
  uint64_t weight_of(const Value& sample);
  uint64_t left_out() const { return left_out_; }

 private:
  struct First {
    uint64_t ticks;
    uint64_t most;
  };

  uint32_t pid_ = 0;
  std::set<uint64_t> settled_;        // Threads whose first sample is past, or that began in the recording.
  std::map<uint64_t, First> firsts_;  // Of this chunk, by thread.
  uint64_t left_out_ = 0;
};

}  // namespace belay::profile::jfr
