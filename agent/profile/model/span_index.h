#pragma once

// Which spans a sample is in. See record::SampleContext::strand.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "agent/profile/model/sample_log.h"

namespace belay::profile {

// Whether thinning has left a span, or a sample's tie to one, as it was recorded.
inline bool is_unthinned(const Sample& sample) { return sample.strand < kInSomeSpan; }

// One that has no length takes a nanosecond.
inline uint64_t end_of(const Sample& sample) {
  return sample.time + std::min(std::max<uint64_t>(sample.span(), 1), UINT64_MAX - sample.time);
}

class SpanIndex {
 public:
  struct Entry {
    uint64_t owner;  // The strand, or the thread.
    uint64_t from;
    uint64_t to;
    uint32_t number;  // In the order of their adding.
    uint32_t back;    // To the nearest before it that ends later, or else to before the owner's first.
  };

  void add(const Sample& span);
  void seal();  // After the last add.
  size_t size() const { return entries_.size(); }

  // Those that the sample is in, wholly or partly, the latest first.
  void for_each_around(const Sample& sample, const auto& visit) const {
    const uint64_t owner = owner_of(sample);
    const uint64_t end = end_of(sample);
    if (owner == 0 || sample.time >= to_ || end <= from_) return;
    const auto after = std::ranges::partition_point(
        entries_, [&](const Entry& one) { return one.owner != owner ? one.owner < owner : one.from < end; });
    for (auto place = after - entries_.begin() - 1; place >= 0 && entries_[place].owner == owner;) {
      const Entry& entry = entries_[place];
      if (entry.to > sample.time) visit(entry);
      place -= entry.to > sample.time ? 1 : entry.back;
    }
  }
  // A span must be wholly inside one, which may be itself.
  bool holds(const Sample& sample) const;
  // Whether a span is part of a longer one.
  bool encloses(const Sample& span) const;

 private:
  static uint64_t owner_of(const Sample& sample);

  std::vector<Entry> entries_;
  uint64_t from_ = UINT64_MAX;
  uint64_t to_ = 0;
};

// Indexes the unthinned spans that `takes` wants a part at a time, since an index is larger than their log.
void for_each_index(const SampleLog& spans, const std::function<bool(const Sample&)>& takes,
                    const std::function<void(const SpanIndex&)>& visit);

}  // namespace belay::profile
