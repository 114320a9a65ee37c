#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "agent/profile/model/profile.h"
#include "agent/profile/readers/jfr/chunk.h"

namespace belay::profile::jfr {

inline constexpr std::string_view kExecutionSampleType = "jdk.ExecutionSample";
inline constexpr std::string_view kCpuTimeSampleType = "jdk.CPUTimeSample";
inline constexpr std::string_view kNativeMethodSampleType = "jdk.NativeMethodSample";
inline constexpr std::string_view kAllocationSampleType = "jdk.ObjectAllocationSample";

enum class Recorder : uint8_t { kBelay, kAsyncProfiler, kJdk };

// What a chunk says of itself: its process, its events and their intervals. Belay's chunks state those, and
// for the others they are pieced together from settings.
class Description {
 public:
  // It adds the chunk's quality statement to `quality`.
  Description(const ChunkHeader& header, const Chunk& chunk, Quality& quality);

  // Its events are those that Belay stated, and those that `event_of` has been asked for.
  const Info& info() const { return info_; }
  const EventInfo& event_of(Metric metric);
  Recorder recorder() const { return recorder_; }
  bool beside_jdk() const { return !setting(std::string(kBesideJdkSetting)).empty(); }
  bool crashed() const { return crashed_; }
  bool caller_types() const { return caller_types_; }  // See kCallerTypesSetting.

  const std::vector<Chunk::EventType>& event_types() const { return chunk_.event_types(); }
  bool has_events(std::string_view type) const;
  // Whether the settings say that it was recorded, even if there are no samples.
  bool was_enabled(Metric metric) const;
  // The perf event that the execution samples count. Empty if they are CPU time.
  std::string_view counted_event() const;
  // async-profiler writes unbatched wall samples as execution samples.
  bool is_wall(std::string_view state) const;
  // Of one of the JDK's samplers, which another recording can change at any time. Zero if unknown.
  uint64_t period_at(uint64_t type_id, uint64_t ticks) const;
  uint64_t nanoseconds(uint64_t ticks) const;

 private:
  Chunk::Visitor reader_of(std::string_view type);
  void read_jvm(const Value& event);
  void read_setting(const Value& event);
  void read_own(const Value& event);
  std::string_view setting(const std::string& name) const;
  uint64_t interval_set_by(const std::string& name, uint64_t otherwise) const;
  EventInfo of_async_profiler(Metric metric);
  EventInfo of_jdk(Metric metric);

  const ChunkHeader& header_;
  const Chunk& chunk_;
  Quality& quality_;
  Recorder recorder_;
  Info info_;
  bool crashed_ = false;
  bool caller_types_ = true;
  std::map<std::string, std::string> settings_;
  std::set<uint64_t> enabled_;                                // Type ids.
  std::map<uint64_t, std::map<uint64_t, uint64_t>> periods_;  // By type id, then by ticks.
  uint64_t least_cpu_time_period_ = UINT64_MAX;
};

}  // namespace belay::profile::jfr
