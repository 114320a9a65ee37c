#include "agent/profile/readers/reweigher.h"

#include <algorithm>

#include "safety/hash.h"

namespace belay::profile {

bool Reweigher::takes(record::SampleRecord& sample) {
  const Metric metric = metric_of(sample.event);
  if (!own_.takes(metric)) return false;
  // What is recorded of unmounted threads comes long after it happened, and its marks say nothing.
  const uint8_t marks =
      sample.thread == record::kUnmountedThreads ? sample.marks & mark::kNotWalked : sample.marks;
  if (traits_of(metric).can_be_narrowed() && !own_.narrowing.keeps(sample.thread, marks)) return false;
  const uint64_t interval = own_.interval_of(metric);
  if (traits_of(metric).interval_from != metric || interval == 0) return true;
  switch (traits_of(metric).interval) {
    case MetricTraits::Interval::kThreshold:
      // It comes whole, and perhaps between two pieces of its thread's wait for a Java lock.
      if (sample.event == record::Event::kNativeLock) return sample.detail >= interval;
      return sample.detail == 0 || reaches_threshold(sample, interval);
    case MetricTraits::Interval::kTimer:
      return sample.weight == sample.count * interval || completes_intervals(sample, interval);
    case MetricTraits::Interval::kPeriod:
      return true;
    case MetricTraits::Interval::kAmount:
      if (sampled_.interval_of(metric) >= interval) return true;
      if (sample.weight < interval) return completes_intervals(sample, interval);
      sample.count = static_cast<uint32_t>(std::min<uint64_t>(sample.count, sample.weight / interval));
  }
  return true;
}

bool Reweigher::takes_call(record::SampleRecord& sample, const std::string& method) {
  const uint64_t length = sample.weight / sample.count;
  // A blackbox does not hold the patterns, and full names leave a sample without its method's.
  if (own_.traced.empty() || method.empty()) return length >= own_.interval_of(Metric::kTrace);
  const auto [known, is_new] = calls_.try_emplace(method);
  auto& [filter, carried] = known->second;
  if (is_new) filter = filter_for(own_.traced, JavaMethod::of_key(method));
  if (!filter || length < filter->least_ns) return false;
  carried += sample.count;
  sample.count = static_cast<uint32_t>(std::min<uint64_t>(carried - (carried % filter->every), UINT32_MAX));
  sample.weight = sample.count * length;
  carried -= sample.count;
  return sample.count != 0;
}

// A wait in progress is recorded in pieces, the first of which may come before it is long enough.
bool Reweigher::reaches_threshold(record::SampleRecord& sample, uint64_t threshold) {
  if (short_waits_.size() == kMostThreads) short_waits_.clear();
  const bool unmounted = sample.thread == record::kUnmountedThreads;
  const uint64_t began = sample.time + (sample.weight / (unmounted ? sample.count : 1)) - sample.detail;
  const std::pair key(sample.thread, unmounted ? began : 0);
  const auto earlier = short_waits_.extract(key);
  if (earlier && earlier.mapped().began == began) {
    sample.time = earlier.mapped().time;
    sample.weight += earlier.mapped().weight;
  }
  if (sample.detail < threshold) short_waits_[key] = {began, sample.time, sample.weight};
  return sample.detail >= threshold;
}

// A thread begins at a random point of the interval, so that one which is forgotten has still had its chance.
bool Reweigher::completes_intervals(record::SampleRecord& sample, uint64_t interval) {
  if (carried_.size() == kMostThreads) carried_.clear();
  const uint64_t random = hash_word(hash_word(0, sample.time), sample.thread) % interval;
  uint64_t& carried = carried_.try_emplace({sample.event, sample.thread}, random).first->second;
  carried += sample.weight;
  sample.count = static_cast<uint32_t>(std::min<uint64_t>(carried / interval, UINT32_MAX));
  sample.weight = sample.count * interval;
  carried -= sample.weight;
  return sample.count != 0;
}

}  // namespace belay::profile
