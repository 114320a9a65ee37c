#pragma once

// The parts of a profile. Ids mean something only in the Profile that gave them, and id 0 is "none".

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/record/records.h"
#include "agent/schema/metrics.h"
#include "agent/schema/narrowing.h"
#include "agent/schema/selection.h"

namespace belay::profile {

using StringId = uint32_t;  // Always valid UTF-8.
using FunctionId = uint32_t;
using FrameId = uint32_t;
using StackId = uint32_t;
using ThreadId = uint32_t;  // Not the kernel's id, which can be reused.

enum class Origin : uint16_t {
  kJava,
  kNative,
  kKernel,
  kStub,
  kProblem,  // Says why a stack broke, or why there is none.
  kText,     // Read from collapsed stacks, so that only its spelling is known.
};

struct Function {
  StringId owner = 0;  // A class (java/util/Map, Outer$$Lambda.0x1f), or a library's file name.
  StringId name = 0;
  StringId signature = 0;  // A Java descriptor, or C++ parameters.
  StringId source = 0;
  uint16_t modifiers = 0;
  Origin origin = Origin::kJava;

  bool is_java() const { return origin == Origin::kJava || (origin == Origin::kText && owner != 0); }
};

// Numbered as in async-profiler's JFR files, up to kC1.
enum class FrameType : uint32_t { kInterpreted, kCompiled, kInlined, kNative, kCpp, kKernel, kC1, kAnyJava };

// What follows a frame's name in collapsed stacks, by FrameType.
inline constexpr std::array<std::string_view, 8> kFrameSuffixes = {"_[0]", "_[j]", "_[i]", "",
                                                                   "",     "_[k]", "_[1]", ""};

struct Frame {
  FunctionId function = 0;
  uint32_t line = 0;  // Zero if unknown.
  uint32_t bytecode_index = 0;
  FrameType type = FrameType::kInterpreted;
};

// A stack is its leaf and the stack of the leaf's caller, whose id is always lower.
struct StackNode {
  StackId caller = 0;
  FrameId frame = 0;

  StackId parent_id() const { return caller; }
};

struct Thread {
  uint32_t os_id = 0;
  StringId name = 0;
  uint64_t java_id = 0;
};

// The ids in a record::SampleContext. All are zero outside a trace or a Pyroscope scope.
struct TraceIds {
  uint64_t span_id = 0;
  uint64_t span_name = 0;
  uint64_t context_id = 0;
  uint64_t trace_high = 0;
  uint64_t trace_low = 0;

  bool operator==(const TraceIds&) const = default;
};

// In the order of Grafana's extra JFR fields, with their names.
inline constexpr std::array<std::pair<std::string_view, uint64_t TraceIds::*>, 5> kTraceFields = {
    {{"spanId", &TraceIds::span_id},
     {"spanName", &TraceIds::span_name},
     {"contextId", &TraceIds::context_id},
     {"traceIdHi", &TraceIds::trace_high},
     {"traceIdLo", &TraceIds::trace_low}}};

// What the application attached to a sample.
struct Label {
  std::string_view key;
  std::string_view value;
};
// From keys and values that each end with a NUL. Of labels with the same key, the last is kept.
std::vector<Label> parse_labels(std::string_view text);

// In place of a strand, after thinning. They are beyond any that a record can hold.
inline constexpr uint64_t kInSomeSpan = uint64_t{1} << 32;  // A span that has it has lost its samples.
inline constexpr uint64_t kInNoSpan = kInSomeSpan + 1;

// Fields are as in record::SampleRecord.
struct Sample {
  record::Event event = record::Event::kCpu;
  record::ThreadState state = record::ThreadState::kUnspecified;
  StackId stack = 0;
  ThreadId thread = 0;
  StringId class_name = 0;  // As the JVM spells it.
  uint64_t time = 0;        // On the clock of Info::start_monotonic_ns. Zero if unknown.
  uint64_t count = 1;
  uint64_t weight = 0;
  uint64_t detail = 0;
  StringId labels = 0;  // See parse_labels.
  TraceIds trace;
  uint64_t strand = 0;  // See record::SampleContext.

  // For how long from `time` on its weight came about. That of a metric which `lasts` is a time itself,
  // unless it stands for several threads or thinning has spread it: then the length is the detail. That of
  // spans which thinning has merged is the longest one's.
  uint64_t span() const { return !traits_of(metric_of(event)).lasts ? 0 : detail != 0 ? detail : weight; }

  bool operator==(const Sample&) const = default;
};

struct EventInfo {
  Metric metric = Metric::kCpu;
  std::string engine;     // Such as "perf_events", "ctimer" or "jvmti".
  uint64_t interval = 0;  // In the metric's unit. See MetricTraits::Interval.
  std::string fallback;   // Why a better engine is not in use; empty if it is.
};

// How a process's recording ended, if nobody stopped it.
struct Ending {
  enum class Cause : uint8_t { kDied, kCrashed, kExited, kUnknown };

  Cause cause = Cause::kDied;
  uint64_t wall_ns = 0;  // Its last sign of life.
  uint32_t pid = 0;
};

// Which process each thread belongs to, to tell a dead one's samples from others', in whichever file they
// are.
class Owners {
 public:
  // For a file of the process that ends at `wall_ns`. Threads are kernel ids.
  void add(uint32_t pid, const std::set<uint32_t>& threads, uint64_t wall_ns);
  void merge(const Owners& other);
  // A JVM that is restarted in a container has the same pid, but its files end later.
  bool had(const Ending& process, uint32_t thread) const;

 private:
  using Key = std::pair<uint32_t, uint32_t>;  // A pid and a thread.

  void add(Key key, uint64_t wall_ns);

  std::map<Key, uint64_t> known_since_;
};

// One sentence.
std::string ending_text(const Ending& ending);

struct Info {
  uint64_t start_wall_ns = 0;  // Since the Unix epoch. Zero if unknown.
  uint64_t start_monotonic_ns = 0;
  uint64_t duration_ns = 0;
  uint32_t pid = 0;
  std::string jvm;  // Name and version.
  std::string service;
  std::string profiler;           // Belay's version and build, such as "Belay 0.1.0 (3f2a9c)".
  std::vector<EventInfo> events;  // In the order named.
  std::optional<Ending> ending;   // Of merged recordings, the latest.
  Owners owners;                  // Only of what was read from files.
  // What it was merged from. Each is sorted, and a selection may leave periods that reach beyond its own.
  std::vector<uint32_t> other_pids;
  std::vector<Period> gaps;  // In which none of the recordings ran.
  std::vector<Period> runs;  // Of commands that `belay run` profiled from start to end.
  Narrowing narrowing;       // For a blackbox, which has the samples that its session left out too.

  const EventInfo* find(Metric metric) const;
  // Takes in another recording's period and events, and whatever else this one lacks.
  void merge(const Info& other);
  Period period() const { return {start_wall_ns, start_wall_ns + duration_ns}; }
  std::vector<Period> recorded() const;  // The period without its gaps.
  // The other pids, the gaps and the runs, for a file to keep. Empty if there are none.
  std::string makeup() const;
  void take_makeup(std::string_view text);
  uint64_t sample_time_at(uint64_t wall_ns) const { return wall_ns - start_wall_ns + start_monotonic_ns; }
  // The start of the recording for a sample whose time is unknown.
  uint64_t wall_time_of(const Sample& sample) const {
    return sample.time == 0 ? start_wall_ns : sample.time - start_monotonic_ns + start_wall_ns;
  }
};

}  // namespace belay::profile
