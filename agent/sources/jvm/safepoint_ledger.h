#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "agent/record/jvm_event.h"

namespace belay::sources {

// The JVM's counters at some moment. A safepoint is counted as it begins.
struct SafepointCounters {
  uint64_t at = 0;
  uint64_t count = 0;
  uint64_t stopped_ns = 0;  // It can grow once the threads have stopped, and again at the end.
  uint64_t running_ns = 0;  // Between safepoints, up to the start of the last.
  uint64_t ends = 0;        // It grows when a safepoint ends, and only then.
};

// Turns successive counters into the safepoints between them. Counts and lengths are the JVM's own.
//
// The two times add up to the moment of the last change, from an origin that the JVM does not tell.
// That moment is never in the future, so each reading bounds the origin, and one from the start of a pause
// all but gives it.
class SafepointLedger {
 public:
  explicit SafepointLedger(const SafepointCounters& first)
      : last_(first),
        counted_(first.count),
        reported_ns_(first.stopped_ns),
        began_(first.at),
        origin_(origin_by(first)) {}

  // `in_one` says that a safepoint is known to be in progress. `pause_ns` is the length of a pause that is
  // known to be among those that have ended.
  std::optional<record::JvmEvent> advance(const SafepointCounters& now, bool in_one, uint64_t pause_ns) {
    origin_ = std::min(origin_, origin_by(now));
    const SafepointCounters before = std::exchange(last_, now);
    if (now.ends == before.ends || now.stopped_ns <= reported_ns_) return std::nullopt;
    const uint64_t stopped_earlier = before.stopped_ns - reported_ns_;
    const uint64_t stopped = now.stopped_ns - std::exchange(reported_ns_, now.stopped_ns);
    const uint64_t count = now.count - std::min(now.count, counted_ + (in_one ? 1 : 0));
    // One that was in progress is placed by the earlier moment. Otherwise the last ended at the later one.
    const bool carried = before.count > counted_;
    counted_ += count;
    uint64_t start = carried ? moment_of(before) - stopped_earlier : moment_of(now) - stopped;
    if (!carried && (count > 1 || in_one)) start = std::min(start, before.at);
    start = std::max(start, began_);
    const uint64_t length = count > 1 ? std::max(moment_of(now), start + stopped) - start : stopped;
    return record::JvmEvent{.kind = record::JvmEvent::Kind::kSafepoint,
                            .time = start,
                            .length = length,
                            .count = count,
                            .amount = stopped,
                            .most = std::clamp(pause_ns, stopped / std::max<uint64_t>(count, 1), stopped)};
  }

 private:
  static int64_t origin_by(const SafepointCounters& counters) {
    return static_cast<int64_t>(counters.at - counters.stopped_ns - counters.running_ns);
  }
  uint64_t moment_of(const SafepointCounters& counters) const {
    return static_cast<uint64_t>(origin_) + counters.stopped_ns + counters.running_ns;
  }

  SafepointCounters last_;
  uint64_t counted_;
  uint64_t reported_ns_;
  uint64_t began_;
  int64_t origin_;
};

}  // namespace belay::sources
