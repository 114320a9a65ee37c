#pragma once

// What sources record. Each event feeds one metric, and has a row in the order of the enum. Blackbox files
// hold the numbers: only append.

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "agent/schema/jfr_fields.h"
#include "agent/schema/metrics.h"

namespace belay {

namespace record {
enum class Event : uint8_t {
  kCpu,      // weight: nanoseconds.
  kWall,     // weight: nanoseconds. detail: the time covered, if it stands for several threads.
  kAlloc,    // weight: estimated bytes. detail: the object's size.
  kLive,     // As kAlloc, for a sampled object that was not yet collected; time is its allocation.
  kMonitor,  // weight: nanoseconds waited, from `time` on. detail: the whole wait's, so far; or zero.
  kPark,     // As kMonitor.
  kHolder,   // weight: nanoseconds that other threads waited for a lock which this one held.
  kPinned,   // weight: nanoseconds that a virtual thread kept its carrier waiting. Its class is the reason.
  kSpan,     // weight: its length, from `time` on. Its class is its name, and it has no stack.
  kMalloc,   // As kAlloc, for native memory. It has no class.
  kUnfreed,  // As kLive, for a kMalloc.
  kNativeLock,  // As kMonitor. It has no class.
  kTrace,    // weight: `count` times the length of one call, which began at `time`. The method is the leaf.
  kCounter,  // weight: how often a perf event happened. Its class is that event's name.
  kWindow,   // weight and detail: its length, from `time` on. Its thread opened it, and it has no stack.
  kProcess,  // weight: its CPU time since its last sample. Its class is its name. See process_fields.h.
};
}  // namespace record

struct EventTraits {
  Metric metric;
  std::string_view jfr_name;
  std::string_view jfr_title;
  JfrFields jfr_fields = kPlainJfrFields;

  // Empty if it has no such field.
  constexpr std::string_view jfr_field(JfrField::Holds holds) const {
    const auto* found = std::ranges::find(jfr_fields, holds, &JfrField::holds);
    return found == jfr_fields.end() ? "" : found->name;
  }
};

// jfrconv reads fields by position, so those of the JDK's and async-profiler's events are in their order.
inline constexpr auto kEvents = [] {
  using enum JfrField::Holds;
  // clang-format off
  return std::to_array<EventTraits>({
      {Metric::kCpu, "jdk.ExecutionSample", "Method Profiling Sample",
       {{{kThread, "sampledThread"}, {kStack, "stackTrace"}, {kNoState, "state"}, {kContext}}}},
      {Metric::kWall, "profiler.WallClockSample", "Wall Clock Sample",
       {{{kThread, "sampledThread"}, {kStack, "stackTrace"}, {kState, "state"}, {kContext},
         {kCount, "samples"}, {kTimeSpan, "timeSpan"}}}},
      {Metric::kAlloc, "jdk.ObjectAllocationInNewTLAB", "Allocation in new TLAB",
       {{{kThread, "eventThread"}, {kStack, "stackTrace"}, {kClass, "objectClass"},
         {kSize, "allocationSize"}, {kWeight, "tlabSize"}, {kContext}}}},
      {Metric::kLive, "profiler.LiveObject", "Live Object",
       {{{kThread, "eventThread"}, {kStack, "stackTrace"}, {kClass, "objectClass"},
         {kSize, "allocationSize"}, {kTime, "allocationTime"}}}},
      {Metric::kLock, "jdk.JavaMonitorEnter", "Java Monitor Blocked",
       {{{kWeight, "duration"}, {kThread, "eventThread"}, {kStack, "stackTrace"}, {kClass, "monitorClass"},
         {kNoThread, "previousOwner"}, {kNoAddress, "address"}, {kContext}}}},
      {Metric::kLock, "jdk.ThreadPark", "Java Thread Park",
       {{{kWeight, "duration"}, {kThread, "eventThread"}, {kStack, "stackTrace"}, {kClass, "parkedClass"},
         {kNoTimeout, "timeout"}, {kNoDeadline, "until"}, {kNoAddress, "address"}}}},
      {Metric::kHolders, "belay.LockHolder", "Lock Holder",
       {{{kThread, "sampledThread"}, {kStack, "stackTrace"}, {kClass, "lockClass"}, {kWeight, "waited"},
         {kCount, "samples"}}}},
      {Metric::kPinned, "belay.VirtualThreadPinned", "Virtual Thread Pinned",
       {{{kWeight, "duration"}, {kThread, "eventThread"}, {kStack, "stackTrace"}, {kText, "reason"}}}},
      {Metric::kSpan, "profiler.Span", "Span",
       {{{kWeight, "duration"}, {kThread, "eventThread"}, {kText, "tag"}}}},
      {Metric::kNativeMem, "profiler.Malloc", "malloc",
       {{{kThread, "eventThread"}, {kStack, "stackTrace"}, {kBlock, "address"}, {kWeight, "size"}}}},
      {Metric::kLeak, "belay.UnfreedMemory", "Unfreed Native Memory",
       {{{kThread, "eventThread"}, {kStack, "stackTrace"}, {kSize, "allocationSize"}, {kWeight, "weight"},
         {kCount, "samples"}}}},
      {Metric::kNativeLock, "profiler.NativeLock", "Native Lock",
       {{{kWeight, "duration"}, {kThread, "eventThread"}, {kStack, "stackTrace"}, {kNoAddress, "address"}}}},
      {Metric::kTrace, "jdk.MethodTrace", "Method Trace",
       {{{kWeight, "duration"}, {kThread, "eventThread"}, {kStack, "stackTrace"}, {kMethod, "method"}}}},
      {Metric::kCounter, "belay.CounterSample", "Perf Event Sample",
       {{{kThread, "sampledThread"}, {kStack, "stackTrace"}, {kText, "event"}, {kWeight, "weight"},
         {kCount, "samples"}}}},
      {Metric::kWindow, "profiler.Window", "Profiling Window", {{{kWeight, "duration"}, {kThread, "eventThread"}}}},
      // These come after kProcessFields.
      {Metric::kProc, "profiler.ProcessSample", "Process Sample", {{{kWeight, "cpuTime"}, {kText, "process"}}}},
  });
  // clang-format on
}();

constexpr const EventTraits& traits_of(record::Event event) { return kEvents[static_cast<size_t>(event)]; }
constexpr Metric metric_of(record::Event event) { return traits_of(event).metric; }
constexpr record::Event first_event_of(Metric metric) {
  return static_cast<record::Event>(std::ranges::find(kEvents, metric, &EventTraits::metric) -
                                    kEvents.begin());
}
inline constexpr auto kEveryEvent = first_values_of<record::Event, kEvents.size()>();

static_assert(std::ranges::all_of(kEveryMetric,
                                  [](Metric metric) { return metric_of(first_event_of(metric)) == metric; }),
              "Each metric needs a row in kEvents");

}  // namespace belay
