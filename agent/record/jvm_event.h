#pragma once

#include <cstdint>

namespace belay::record {

// What the JVM as a whole did. It is no sample: it has no thread or stack, and counts in no total of samples.
// Blackbox files hold this layout.
struct JvmEvent {
  enum class Kind : uint32_t {
    kPause,      // Of the collector.
    kSafepoint,  // For any purpose, a pause too, with the time that threads took to stop.
    kHeap,
    kHeapBeforePause,
    kHeapAfterPause,
  };

  Kind kind = Kind::kPause;
  uint32_t pause_id = 0;  // Ties a pause to the heap before it and after.
  // The period that it covers, on the samples' clock.
  uint64_t time = 0;
  uint64_t length = 0;
  // Of pauses and safepoints. Zero for the rest of one that was counted earlier.
  uint64_t count = 0;
  uint64_t amount = 0;     // Their nanoseconds together; or the fewest bytes in use.
  uint64_t most = 0;       // The longest, as far as is known; or the most bytes in use.
  uint64_t committed = 0;  // Bytes; zero if unknown.

  static JvmEvent stop(Kind kind, uint64_t time, uint64_t length) {
    return {.kind = kind, .time = time, .length = length, .count = 1, .amount = length, .most = length};
  }
  static JvmEvent heap(Kind kind, uint64_t time, uint64_t used, uint64_t committed) {
    return {.kind = kind, .time = time, .amount = used, .most = used, .committed = committed};
  }

  bool is_heap() const { return kind >= Kind::kHeap; }
  Kind family() const { return is_heap() ? Kind::kHeap : kind; }
  uint64_t end() const { return time + length; }
  bool operator==(const JvmEvent&) const = default;
};

}  // namespace belay::record
