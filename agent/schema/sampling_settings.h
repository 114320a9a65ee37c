#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/schema/metrics.h"
#include "agent/schema/narrowing.h"
#include "agent/schema/traced_methods.h"

namespace belay {

namespace perf {
class Helper;
}

enum class CpuEngine : uint8_t { kAuto, kPerf, kCtimer, kItimer };

// What Metric::kCounter counts.
struct CounterSettings {
  std::string name;
  bool user_only = false;
  int signal = 0;
  std::shared_ptr<perf::Helper> helper;

  bool operator==(const CounterSettings&) const = default;
};

// Frames that are added to the stacks of running threads.
struct Features {
  bool comptask = false;
  bool vtable = false;
  bool pcaddr = false;

  bool operator==(const Features&) const = default;
};

// What to sample, and how often.
struct SamplingSettings {
  // In the order named, without repeats; never empty for start and resume. kLive can come without kAlloc.
  std::vector<Metric> events;
  std::optional<Metric> sole_event;  // If the others come only with it.
  std::array<uint64_t, kMetrics.size()> intervals = [] {
    std::array<uint64_t, kMetrics.size()> defaults{};
    std::ranges::transform(kMetrics, defaults.begin(), &MetricTraits::default_interval);
    return defaults;
  }();
  bool alloc_interval_given = false;
  std::vector<TracePattern> traced;
  CpuEngine engine = CpuEngine::kAuto;
  bool all_user = false;
  CounterSettings counter;
  std::shared_ptr<perf::Helper> cpu_helper;
  int target_cpu = -1;  // The only CPU on which cpu and counter sample, if it is not negative.
  bool record_cpu = false;
  bool record_policy = false;
  bool native_frames = true;  // False with cstack=no.
  uint32_t jstackdepth = 2048;
  Features features;
  WindowEdges window;  // There is one if, and only if, kWindow is among the events.
  Narrowing narrowing;
  int cpu_signal = 0;  // 0 leaves the choice to the profiler.
  int wall_signal = 0;
  uint64_t memlimit_bytes = uint64_t{64} << 20;

  bool has(Metric event) const { return std::ranges::find(events, event) != events.end(); }
  // A snapshot is made of another metric's samples, so it brings those too.
  bool takes(Metric metric) const {
    return traits_of(metric).unasked || std::ranges::any_of(events, [&](Metric event) {
             return event == metric ||
                    (traits_of(event).snapshot && traits_of(event).interval_from == metric);
           });
  }
  // In the metric's unit; for locks, the shortest wait that counts. Zero takes every object or wait.
  uint64_t& interval_of(Metric metric) {
    return intervals[static_cast<size_t>(traits_of(metric).interval_from)];
  }
  uint64_t interval_of(Metric metric) const {
    return intervals[static_cast<size_t>(traits_of(metric).interval_from)];
  }
};

}  // namespace belay
