#pragma once

// What the rings carry. Blackbox files hold these layouts: add values and types, never renumber.

#include <array>
#include <cstdint>
#include <string_view>

#include "agent/schema/events.h"

namespace belay::record {

enum class RecordType : uint16_t { kPadding = 0, kSample = 1, kThread = 2, kSampleInContext = 3 };

struct RecordHeader {
  uint32_t size;  // Of the whole record; a multiple of 8.
  RecordType type;
  uint16_t item_count;  // Frames after a sample, or bytes of name after a thread.
};

enum class ThreadState : uint8_t { kUnspecified, kRunnable, kSleeping };

// Followed by its Frames, leaf first.
struct SampleRecord {
  RecordHeader header;
  uint64_t time;    // CLOCK_MONOTONIC, in nanoseconds.
  uint64_t weight;  // Of all `count` samples together.
  uint64_t detail;
  uint32_t count;     // Above one for timer overruns, and for ticks during which a thread did not move.
  uint32_t thread;    // The kernel's id.
  uint32_t class_id;  // A text entry: the allocated or lock class. Zero for none.
  Event event;
  ThreadState state : 4;
  uint8_t marks : 4;   // Of belay::mark.
  uint16_t live_slot;  // For kAlloc and kMalloc: where a Tracker follows it, from one. Zero for nowhere.
};

// In a kSampleInContext, between the SampleRecord and its frames: what the application said it was doing.
struct SampleContext {
  uint64_t span_id;
  uint64_t span_name;
  uint64_t context_id;
  uint64_t trace_high;
  uint64_t trace_low;
  uint32_t labels_id;  // A text entry of UTF-8 keys and values, each ended by a NUL. Zero for none.
  // With their times, it ties samples to spans: a sample is in each span that has its strand, or if that is
  // zero, its thread. A kHolder has the strand of a thread that it held up.
  uint32_t strand;
};

// As a sample's thread: all the virtual threads that have no carrier. No kernel id is this high.
inline constexpr uint32_t kUnmountedThreads = INT32_MAX;

// Names a thread, for its earlier samples too. Followed by the name.
struct ThreadRecord {
  RecordHeader header;
  uint64_t java_id;  // Zero for a thread that Java does not know.
  uint32_t thread;
  uint32_t just_started;  // Non-zero: earlier samples with this kernel id belong to another thread.
};

// Why an attempted sample was not recorded. The numbers that are left out keep their names, which stored
// recordings can hold and `metrics` prints.
enum class Loss : uint8_t {
  kRingsFull,
  kTooManyThreads,
  kContainedFault = 4,
  kBreakerTripped,
  kMemoryLimit,
  kSignalUnanswered = 8,
  kHandlerDisplaced,
  kDamagedRecord,
  kUnrecovered,  // Attempted, but not found in a blackbox or a damaged recording.
  kBlackboxCut,
};
inline constexpr std::array<std::string_view, 13> kLossNames = {
    "rings_full",      "too_many_threads", "faults_blocked", "stack_exhausted",   "contained_fault",
    "breaker_tripped", "memory_limit",     "thread_moved",   "signal_unanswered", "handler_displaced",
    "damaged_record",  "unrecovered",      "blackbox_cut"};

}  // namespace belay::record
