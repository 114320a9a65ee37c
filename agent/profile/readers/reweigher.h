#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "agent/record/records.h"
#include "agent/schema/sampling_settings.h"

namespace belay::profile {

// Sources sample for all sessions at once, at the finest interval of any. This gives one session the samples
// that it would have had alone.
class Reweigher {
 public:
  explicit Reweigher(SamplingSettings own) : own_(std::move(own)), sampled_(own_) {}

  void set_sampled(const SamplingSettings& sampled) { sampled_ = sampled; }
  // If the session gets this sample, it is given the session's count and weight.
  bool takes(record::SampleRecord& sample);
  // The same, for a call that `takes` has passed. `method` is a JavaMethod's key.
  bool takes_call(record::SampleRecord& sample, const std::string& method);

 private:
  static constexpr size_t kMostThreads = 4096;

  struct ShortWait {
    uint64_t began;
    uint64_t time;
    uint64_t weight;
  };

  struct TracedCalls {
    std::optional<CallFilter> filter;
    uint64_t carried = 0;
  };

  bool reaches_threshold(record::SampleRecord& sample, uint64_t threshold);
  bool completes_intervals(record::SampleRecord& sample, uint64_t interval);

  SamplingSettings own_;
  SamplingSettings sampled_;
  // What each thread has towards its next sample of an event. So its total is right to within one interval.
  std::map<std::pair<record::Event, uint32_t>, uint64_t> carried_;
  // Each thread's last, if it was left out. Those of unmounted threads overlap, and go by their beginnings
  // too.
  std::map<std::pair<uint32_t, uint64_t>, ShortWait> short_waits_;
  std::map<std::string, TracedCalls> calls_;
};

}  // namespace belay::profile
