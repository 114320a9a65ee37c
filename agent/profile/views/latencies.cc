#include "agent/profile/views/latencies.h"

#include <algorithm>
#include <bit>
#include <map>

#include "agent/profile/views/spelling.h"

namespace belay::profile {
namespace {

// Lengths that agree in their first eight bits share a bucket, so its memory does not grow with the calls.
class CallLengths {
 public:
  void add(const Sample& sample) {
    const uint64_t length = sample.count == 1 ? sample.weight : sample.detail;
    only_sums_ |= length == 0 && sample.weight != 0;
    const int dropped = std::max<int>(std::bit_width(length), 8) - 8;
    buckets_[length >> dropped << dropped].add(
        SampleTotals{.count = sample.count, .weight = sample.count * length});
    totals_.add(sample);
    longest_ = std::max(longest_, length);
  }

  Latency summed_up(const std::string& name) const {
    Latency latency{.name = name, .totals = totals_, .longest = longest_, .only_sums = only_sums_};
    __uint128_t calls = 0;
    size_t next = 0;
    for (const auto& [least, bucket] : buckets_) {
      calls += bucket.count;
      for (; next < Latency::kPercents.size() &&
             calls * 100 >= __uint128_t{totals_.count} * Latency::kPercents[next];
           ++next) {
        latency.percentiles[next] = std::min(bucket.weight / std::max<uint64_t>(bucket.count, 1), longest_);
      }
    }
    return latency;
  }

 private:
  std::map<uint64_t, SampleTotals> buckets_;
  SampleTotals totals_;
  uint64_t longest_ = 0;
  bool only_sums_ = false;
};

}  // namespace

std::vector<Latency> latencies_of(const Profile& profile, const OutputSettings& settings) {
  Spelling spelling(profile, settings);
  std::map<std::string, CallLengths> by_name;
  std::map<FunctionId, CallLengths*> by_function;
  profile.for_each_sample(Metric::kTrace, [&](const Sample& sample) {
    if (sample.count == 0 || !spelling.admits(sample)) return;
    const FunctionId leaf = profile.frames()[profile.stacks()[sample.stack].frame].function;
    CallLengths*& lengths = by_function[leaf];
    if (lengths == nullptr) lengths = &by_name[spelling.of_function(leaf)];
    lengths->add(sample);
  });
  std::vector<Latency> all;
  all.reserve(by_name.size());
  for (const auto& [name, lengths] : by_name) all.push_back(lengths.summed_up(name));
  std::ranges::stable_sort(all, std::greater(), [](const Latency& one) { return one.totals.weight; });
  return all;
}

}  // namespace belay::profile
