#pragma once

// The numbers that a profile carries beside its count of samples: a field and a row for each. JFR, JSON,
// `metrics` and merges take them from the table. Samples that were lost or broke are counted by their reason,
// a record::Loss or a record::Break.

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "agent/schema/metrics.h"

namespace belay {

struct ProfileCounters {
  uint64_t contained_faults = 0;
  uint64_t cpu_kernel_ns = 0;  // The process's CPU time by the kernel, less the worker's. Zero if unknown.
  uint64_t cpu_unsampled_ns = 0;
  uint64_t alloc_jvm_bytes = 0;  // What Java threads allocated, by the JVM's count. Zero if unknown.
  uint64_t alloc_unsampled_bytes = 0;
  uint64_t profiler_cpu_ns = 0;
  uint64_t memory_bytes = 0;
  uint64_t spans_ended = 0;  // With those under the threshold.
  uint64_t spans_ended_ns = 0;
  uint64_t spans_superseded = 0;
  uint64_t spans_cut = 0;         // Their name, labels or ids were too long or malformed.
  uint64_t contexts_refused = 0;  // Spans and scopes that labelled nothing, for lack of room.
};

struct CounterTraits {
  enum class Kind : uint8_t {
    kSum,          // Over a recording. `metrics` shows the current recording's.
    kLifetimeSum,  // The same, but `metrics` shows the sum over the life of the process.
    kLevel,        // A merge keeps the highest.
  };

  uint64_t ProfileCounters::* field;
  std::string_view name;         // In JFR and JSON.
  std::optional<Metric> audits;  // Only a recording of that metric has it.
  std::string_view metrics_name = name;
  uint64_t metrics_divisor = 1;
  Kind kind = Kind::kSum;
};

inline constexpr auto kCounters = std::to_array<CounterTraits>({
    {&ProfileCounters::contained_faults,
     "contained_faults",
     {},
     "contained_faults_total",
     1,
     CounterTraits::Kind::kLifetimeSum},
    {&ProfileCounters::cpu_kernel_ns, "cpu_kernel_ns", Metric::kCpu, "cpu_kernel_ms", 1'000'000},
    {&ProfileCounters::cpu_unsampled_ns, "cpu_unsampled_ns", Metric::kCpu, "cpu_unsampled_ms", 1'000'000},
    {&ProfileCounters::alloc_jvm_bytes, "alloc_jvm_bytes", Metric::kAlloc},
    {&ProfileCounters::alloc_unsampled_bytes, "alloc_unsampled_bytes", Metric::kAlloc},
    {&ProfileCounters::profiler_cpu_ns, "profiler_cpu_ns", {}, "profiler_cpu_ms", 1'000'000},
    {&ProfileCounters::memory_bytes, "memory_bytes", {}, "mem_total_kb", 1024, CounterTraits::Kind::kLevel},
    {&ProfileCounters::spans_ended, "spans_ended", Metric::kSpan},
    {&ProfileCounters::spans_ended_ns, "spans_ended_ns", Metric::kSpan, "spans_ended_ms", 1'000'000},
    {&ProfileCounters::spans_superseded, "spans_superseded", Metric::kSpan},
    {&ProfileCounters::spans_cut, "spans_cut", Metric::kSpan},
    {&ProfileCounters::contexts_refused, "contexts_refused", Metric::kSpan},
});

}  // namespace belay
