#pragma once

// Perf events as async-profiler's users spell them.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "safety/result.h"

namespace belay::perf {

// What a name says, before the machine is asked.
struct EventName {
  enum class Kind : uint8_t { kSoftware, kHardware, kPmu, kTracepoint, kBreakpoint, kKprobe, kUprobe };

  Kind kind = Kind::kSoftware;
  std::string text;   // As it is shown.
  uint32_t type = 0;  // As in perf_event_attr, where the name settles them.
  uint64_t config = 0;
  uint64_t default_interval = 1;
  bool only_in_kernel = false;  // Nothing would be counted in user mode.
  bool precedes_waits = false;  // A signal for it would often end a wait early.

  // A PMU, a tracepoint's folder, a symbol, a kernel function or a file. Empty if a number stands for it.
  std::string subject;
  std::string terms;    // A PMU's, with colons between them.
  uint64_t offset = 0;  // From the subject.
  uint32_t access = 0;  // A breakpoint's HW_BREAKPOINT_*, and its length.
  uint32_t length = 0;
  bool on_return = false;

  // Each hit costs its thread microseconds, whether or not it is sampled.
  bool traps() const { return kind == Kind::kBreakpoint || kind == Kind::kUprobe; }
  bool is_probe() const { return kind == Kind::kKprobe || kind == Kind::kUprobe; }
};

// The software, hardware and cache events that have names of their own.
std::vector<std::string_view> common_event_names();

// A name that is no other kind of event is a native function's.
Result<EventName> parse_event_name(std::string_view text);

}  // namespace belay::perf
