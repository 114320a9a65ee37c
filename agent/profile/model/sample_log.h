#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "agent/profile/model/model.h"

namespace belay::profile {

using SampleVisitor = std::function<void(const Sample&)>;

struct SampleTotals {
  uint64_t count = 0;
  uint64_t weight = 0;

  // A Sample, or other totals.
  void add(const auto& more) {
    count += more.count;
    weight += more.weight;
  }
};

// The samples of one event, packed, in the order of their arrival. Copies share all but the last block.
class SampleLog {
 public:
  void append(const Sample& sample);
  void append(const SampleLog& later);
  void for_each(const SampleVisitor& visit) const;
  // The same, but it lets go of each block as soon as it is done.
  void consume(const SampleVisitor& visit) &&;

  const SampleTotals& totals() const { return totals_; }
  size_t entries() const { return entries_; }  // Each has a count of one or more.
  size_t bytes() const { return full_bytes_ + last_.capacity(); }

 private:
  void end_block();

  record::Event event_ = {};
  std::vector<std::shared_ptr<const std::string>> full_;
  std::string last_;
  uint64_t last_time_ = 0;  // In the last block: times are stored as differences.
  SampleTotals totals_;
  size_t entries_ = 0;
  size_t full_bytes_ = 0;
};

using SampleLogs = std::array<SampleLog, kEvents.size()>;  // By record::Event.

}  // namespace belay::profile
