#pragma once

// What users ask for and outputs show. Each metric has a row, in the order of the enum. Blackbox files hold
// the numbers: only append.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace belay {

enum class Metric : uint8_t {
  kCpu,
  kWall,
  kAlloc,
  kLive,
  kLock,
  kHolders,
  kPinned,
  kSpan,
  kNativeMem,
  kLeak,
  kNativeLock,
  kTrace,
  kCounter,
  kWindow,
  kProc
};

struct MetricTraits {
  enum class Interval : uint8_t {
    kAmount,     // A sample for about so much of the unit.
    kTimer,      // Each sample stands for one interval, so counts mean as much as weights.
    kThreshold,  // The shortest wait that is recorded.
    kPeriod,     // Between looks. A bare number is seconds.
  };
  // Which frame a summary charges.
  enum class Site : uint8_t { kLeaf, kCallerOfWait, kOutsideJdk, kCallerOfHook };

  std::string_view name;  // Also its option.
  std::string_view unit;  // Of a sample's weight: "ns", "bytes", or a plural such as "faults".
  Metric interval_from;   // Itself, or the metric whose interval it shares.
  Interval interval = Interval::kAmount;
  uint64_t default_interval = 0;
  uint64_t least_interval = 0;  // Of a timer.
  // A state at a recording's end, which a later recording of the process replaces. Other metrics add up.
  bool snapshot = false;
  bool lasts = false;   // A sample covers the time from its own on, for as long as it weighs.
  bool in_all = false;  // The option `all` turns it on.
  // Every session takes it, and its option only sets its interval. Unless it is named as an event, a profile
  // has it only if it has samples of it.
  bool unasked = false;
  // It has no stacks, and goes with the other events: its option does not take the place of cpu.
  bool companion = false;
  Site site = Site::kLeaf;
  // What a sample's class is. Anything but a class is plain text, and is shown as it is.
  std::string_view class_title = "class";
  std::string_view flag;
  std::string_view help;
  std::string_view deed = name;     // What a thread did, in a post-mortem.
  std::string_view why_empty;       // Completes "No NAME samples: ".
  std::string_view snapshot_tells;  // Completes "A recording that was never closed does not say ".
  std::string_view pprof_count;     // The names of its two sample types. OTLP uses `name`.
  std::string_view pprof_weight;
  std::string_view jfr_interval = name;  // The setting in which async-profiler's readers look for it.

  constexpr bool is_timer() const { return interval == Interval::kTimer; }
  // Whether windows and `filter` leave some of its samples out.
  constexpr bool can_be_narrowed() const { return !unasked && !companion; }
  constexpr bool has_classes() const { return class_title == "class"; }
};

inline constexpr auto kMetrics = std::to_array<MetricTraits>({
    {.name = "cpu",
     .unit = "ns",
     .interval_from = Metric::kCpu,
     .interval = MetricTraits::Interval::kTimer,
     .default_interval = 10'000'000,
     .least_interval = 100'000,  // Taking a sample costs its thread some tens of microseconds.
     .in_all = true,
     .help = "Sample threads that are using a CPU",
     .deed = "ran",
     .why_empty = "the process was idle, or the recording was too short for the interval",
     .pprof_count = "samples",
     .pprof_weight = "cpu",
     .jfr_interval = "interval"},
    {.name = "wall",
     .unit = "ns",
     .interval_from = Metric::kWall,
     .interval = MetricTraits::Interval::kTimer,
     .default_interval = 50'000'000,
     .least_interval = 1'000'000,  // A tick visits every thread.
     .lasts = true,
     .in_all = true,
     .flag = "--wall",
     .help = "Sample all threads, running or not (50ms, at least 1ms)",
     .why_empty = "the recording was shorter than the interval",
     .pprof_count = "wall_samples",
     .pprof_weight = "wall"},
    {.name = "alloc",
     .unit = "bytes",
     .interval_from = Metric::kAlloc,
     .default_interval = 524'287,
     .in_all = true,
     .flag = "--alloc",
     .help = "Sample allocations, once in so many bytes (512k)",
     .deed = "allocated",
     .why_empty = "less was allocated than the sampling interval",
     .pprof_count = "alloc_samples",
     .pprof_weight = "alloc_space"},
    {.name = "live",
     .unit = "bytes",
     .interval_from = Metric::kAlloc,
     .snapshot = true,
     .in_all = true,
     .flag = "--live",
     .help = "Show the sampled objects that are still alive",
     .deed = "was live",
     .why_empty = "none of the sampled objects is still reachable",
     .snapshot_tells = "which objects were live",
     .pprof_count = "inuse_samples",
     .pprof_weight = "inuse_space",
     .jfr_interval = "alloc"},
    {.name = "lock",
     .unit = "ns",
     .interval_from = Metric::kLock,
     .interval = MetricTraits::Interval::kThreshold,
     .default_interval = 10'000,
     .lasts = true,
     .in_all = true,
     .site = MetricTraits::Site::kCallerOfWait,
     .flag = "--lock",
     .help = "Record waits for monitors and locks at least this long (10us)",
     .deed = "waited",
     .why_empty = "no thread waited for a lock as long as the threshold",
     .pprof_count = "contentions",
     .pprof_weight = "delay"},
    {.name = "holders",
     .unit = "ns",
     .interval_from = Metric::kLock,
     .site = MetricTraits::Site::kOutsideJdk,
     .flag = "--holders",
     .help = "Charge the time that threads wait for a lock to the stack of its holder",
     .deed = "held up",
     .why_empty = "no thread was found waiting for a lock",
     .pprof_count = "holder_samples",
     .pprof_weight = "delay_caused"},
    {.name = "pinned",
     .unit = "ns",
     .interval_from = Metric::kLock,
     .lasts = true,
     .site = MetricTraits::Site::kOutsideJdk,
     .class_title = "reason",
     .flag = "--pinned",
     .help = "Record virtual threads that wait without leaving their carrier, and why",
     .deed = "was pinned",
     .why_empty = "no virtual thread was found waiting on its carrier",
     .pprof_count = "pinned_samples",
     .pprof_weight = "pinned"},
    {.name = "span",
     .unit = "ns",
     .interval_from = Metric::kSpan,
     .interval = MetricTraits::Interval::kThreshold,
     .default_interval = 1'000'000,
     .lasts = true,
     .unasked = true,
     .class_title = "span_name",
     .flag = "--span",
     .help = "Record the application's spans that are at least this long (1ms)",
     .deed = "served",
     .why_empty = "no span as long as the threshold ended",
     .pprof_count = "spans",
     .pprof_weight = "span_time"},
    {.name = "nativemem",
     .unit = "bytes",
     .interval_from = Metric::kNativeMem,
     .default_interval = 524'287,
     .in_all = true,
     .site = MetricTraits::Site::kCallerOfHook,
     .flag = "--nativemem",
     .help = "Sample malloc and anonymous mmap, once in so many bytes (512k; 0 takes every call)",
     .deed = "malloced",
     .why_empty = "less native memory was allocated than the sampling interval",
     .pprof_count = "malloc_samples",
     .pprof_weight = "malloc_bytes"},
    {.name = "leak",
     .unit = "bytes",
     .interval_from = Metric::kNativeMem,
     .snapshot = true,
     .in_all = true,
     .site = MetricTraits::Site::kCallerOfHook,
     .flag = "--leak",
     .help = "Show the sampled native memory that has not been freed",
     .deed = "unfreed",
     .why_empty = "none of the sampled native memory is still allocated",
     .snapshot_tells = "which native memory was unfreed",
     .pprof_count = "leak_samples",
     .pprof_weight = "leak_bytes"},
    {.name = "nativelock",
     .unit = "ns",
     .interval_from = Metric::kNativeLock,
     .interval = MetricTraits::Interval::kThreshold,
     .default_interval = 10'000,
     .lasts = true,
     .in_all = true,
     .site = MetricTraits::Site::kCallerOfHook,
     .flag = "--nativelock",
     .help = "Record waits for pthread mutexes and read-write locks at least this long (10us)",
     .deed = "blocked",
     .why_empty = "no thread waited for a native lock as long as the threshold",
     .pprof_count = "native_contentions",
     .pprof_weight = "native_delay"},
    {.name = "trace",
     .unit = "ns",
     .interval_from = Metric::kTrace,
     .interval = MetricTraits::Interval::kThreshold,
     .flag = "--trace",
     .help = "Time the calls of CLASS.METHOD, or with :TIME those at least that long; * matches anything; "
             "repeatable",
     .deed = "called",
     .why_empty = "no traced method returned, or none took as long as the threshold",
     .pprof_count = "calls",
     .pprof_weight = "call_time"},
    {.name = "counter",
     .unit = "events",
     .interval_from = Metric::kCounter,
     .default_interval = 1,
     .class_title = "perf_event",
     .flag = "--counter",
     .help = "Sample the perf event or native function that -e names, once in so many times",
     .deed = "caused",
     .why_empty = "the event happened less often than the interval",
     .pprof_count = "counter_samples",
     .pprof_weight = "counter"},
    {.name = "window",
     .unit = "ns",
     .interval_from = Metric::kWindow,
     .interval = MetricTraits::Interval::kThreshold,
     .lasts = true,
     .companion = true,
     .help = "With ttsp, begin or end: record only the windows that are at least this long",
     .why_empty = "no window opened and closed",
     .pprof_count = "windows",
     .pprof_weight = "window_time"},
    {.name = "proc",
     .unit = "ns",
     .interval_from = Metric::kProc,
     .interval = MetricTraits::Interval::kPeriod,
     .default_interval = 30'000'000'000,
     .companion = true,
     .class_title = "process",
     .flag = "--proc",
     .help = "Also record the machine's busy and large processes this often (30s)",
     .why_empty = "no process used 1% of a CPU or of the memory",
     .pprof_count = "process_samples",
     .pprof_weight = "process_cpu"},
});

constexpr const MetricTraits& traits_of(Metric metric) { return kMetrics[static_cast<size_t>(metric)]; }
constexpr std::string_view name_of(Metric metric) { return traits_of(metric).name; }

template <typename Enum, size_t kCount>
constexpr std::array<Enum, kCount> first_values_of() {
  std::array<Enum, kCount> values{};
  for (size_t i = 0; i < kCount; ++i) values[i] = static_cast<Enum>(i);
  return values;
}
inline constexpr auto kEveryMetric = first_values_of<Metric, kMetrics.size()>();

constexpr std::optional<Metric> metric_named(std::string_view name) {
  for (const Metric metric : kEveryMetric) {
    if (name_of(metric) == name) return metric;
  }
  return std::nullopt;
}

}  // namespace belay
