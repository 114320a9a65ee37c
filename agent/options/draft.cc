#include "agent/options/draft.h"

#include <algorithm>
#include <array>
#include <csignal>

#include "agent/options/values.h"
#include "agent/plumbing/words.h"

namespace belay::options {
namespace {

// Taking a sample costs its thread some tens of microseconds, and a wall tick visits every thread.
constexpr uint64_t kShortestCpuInterval = 100 * kMicrosecond;
constexpr uint64_t kShortestWallInterval = kMillisecond;
constexpr uint64_t kDeepestStack = 16384;
constexpr uint64_t kSmallestMemoryLimit = uint64_t{10} << 20;
constexpr uint64_t kSmallestChunk = uint64_t{64} << 10;

struct NamedEvent {
  std::string_view name;
  Metric event;
  CpuEngine engine = CpuEngine::kAuto;
};
constexpr std::array kNamedEvents{
    NamedEvent{"cpu", Metric::kCpu},
    NamedEvent{"wall", Metric::kWall},
    NamedEvent{"alloc", Metric::kAlloc},
    NamedEvent{"live", Metric::kLive},
    NamedEvent{"lock", Metric::kLock},
    NamedEvent{"holders", Metric::kHolders},
    NamedEvent{"itimer", Metric::kCpu, CpuEngine::kItimer},
    NamedEvent{"ctimer", Metric::kCpu, CpuEngine::kCtimer},
    NamedEvent{"cpu-clock", Metric::kCpu, CpuEngine::kPerf},
};

constexpr std::string_view kCounterNames =
    "cycles cpu-cycles ref-cycles bus-cycles instructions cache-references cache-misses branches "
    "branch-instructions branch-misses page-faults context-switches l1-dcache-load-misses llc-load-misses "
    "dtlb-load-misses";

bool is_one_of(std::string_view word, std::string_view words) {
  return std::ranges::count(pieces(words, ' '), word) > 0;
}

Error not_one_of(std::string_view what, std::string_view typed, std::string_view words) {
  const std::vector<std::string_view> known = pieces(words, ' ');
  return {"unknown " + std::string(what) + "; use " + alternatives(known) + "." + suggestion(typed, known)};
}

Error unknown_event(const std::string& name) {
  if (is_one_of(name, "nativemem nativelock")) return {"the " + name + " event is not supported by Belay"};
  if (is_one_of(name, kCounterNames) || name.find_first_of(":/") != std::string::npos) {
    return {"hardware counters, tracepoints and other perf events are not supported by Belay"};
  }
  if (name.find('.') != std::string::npos)
    return {"profiling the calls of a Java method is not supported by Belay"};
  return not_one_of("event", name, kEventNames);
}

// Zero keeps the default, as the Java API's start(event, 0) expects.
Status set_period(uint64_t& field, std::string_view value, uint64_t shortest,
                  std::string_view shortest_text) {
  const Result<uint64_t> time = parse_time(value);
  if (!time) return time.error();
  if (*time == 0) return Ok{};
  if (*time < shortest) {
    const bool bare = value.find_first_not_of("0123456789") == std::string_view::npos;
    return Error{"too short to be safe; the least is " + std::string(shortest_text) + "." +
                 (bare ? " A number without a unit is nanoseconds." : "")};
  }
  field = *time;
  return Ok{};
}

// Every other signal means something to the kernel, the C library or the JVM.
Result<int> parse_signal(std::string_view text) {
  const int nio_wakeup = SIGRTMAX - 2;
  const Result<uint64_t> number = parse_count(text, 1, SIGRTMAX);
  if (!number) return number.error();
  const int signal = static_cast<int>(*number);
  constexpr std::array kSpare{SIGUSR1, SIGSTKFLT, SIGVTALRM, SIGPROF, SIGPWR};
  if (std::ranges::count(kSpare, signal) > 0 || (signal >= SIGRTMIN && signal != nio_wakeup)) return signal;
  return Error{"signal " + std::to_string(signal) + " is not safe to take; use 10, 16, 26, 27, 30, or " +
               std::to_string(SIGRTMIN) + " to " + std::to_string(nio_wakeup - 1)};
}

Status set_size(uint64_t& field, std::string_view value, uint64_t least, std::string_view least_text) {
  const Result<uint64_t> size = parse_size(value);
  if (size && *size < least) return Error{"too small; the least is " + std::string(least_text)};
  return assign(field, size);
}

}  // namespace

Status set_action(Draft& draft, Action action) {
  Action& current = draft.options.action;
  if (current != Action::kNone && current != action) {
    return Error{"only one action can be given, and '" + std::string(name_of(current)) + "' came first"};
  }
  current = action;
  return Ok{};
}

Status set_format(Draft& draft, Format format) {
  OutputSettings& output = draft.options.output;
  if (output.format_named && output.format != format) {
    // Text begins with a summary, so the two go together.
    if (std::max(output.format, format) != Format::kText) {
      return Error{"only one format can be given, and '" + std::string(name_of(output.format)) +
                   "' came first"};
    }
    format = Format::kText;
  }
  output.format = format;
  output.format_named = true;
  return Ok{};
}

Status set_text_rows(Draft& draft, uint32_t& rows, std::string_view value) {
  rows = OutputSettings::kUnlimited;
  if (!value.empty()) {
    if (Status set = assign(rows, parse_count(value, 0, UINT32_MAX)); !set) return set;
  }
  return set_format(draft, Format::kText);
}

Status add_named_event(Draft& draft, std::string_view name) {
  const std::string lower = lowercase(trimmed(name));
  const auto* found = std::ranges::find(kNamedEvents, lower, &NamedEvent::name);
  if (found == kNamedEvents.end()) return unknown_event(lower);
  CpuEngine& engine = draft.options.engine;
  if (found->engine != CpuEngine::kAuto) {
    if (engine != CpuEngine::kAuto && engine != found->engine) {
      return Error{"only one CPU engine can run, and " + std::string(name_of(engine)) + " came first"};
    }
    engine = found->engine;
  }
  return add_event(draft, found->event, "");
}

Status add_event(Draft& draft, Metric event, std::string_view value) {
  if (!draft.options.has(event)) draft.options.events.push_back(event);
  if (value.empty()) return Ok{};
  draft.tuned.push_back(event);
  return tune(draft.options, event, value);
}

Status add_live(Draft& draft, std::string_view value) {
  draft.live_only = true;
  return add_event(draft, Metric::kLive, value);
}

Status add_holders(Draft& draft, std::string_view /*value*/) {
  return add_event(draft, Metric::kHolders, "");
}

Status add_all_events(Draft& draft, std::string_view /*value*/) {
  for (const NamedEvent& named : kNamedEvents) {
    if (named.event != Metric::kHolders && !draft.options.has(named.event))
      draft.options.events.push_back(named.event);
  }
  return Ok{};
}

Status tune(Options& options, Metric event, std::string_view value) {
  if (event == Metric::kCpu)
    return set_period(options.interval_of(Metric::kCpu), value, kShortestCpuInterval, "100us");
  if (event == Metric::kWall)
    return set_period(options.interval_of(Metric::kWall), value, kShortestWallInterval, "1ms");
  if (event >= Metric::kLock) return assign(options.interval_of(Metric::kLock), parse_time(value));
  const Result<uint64_t> size = parse_size(value);
  if (size && *size > INT32_MAX) return Error{"too large; the JVM takes less than 2g"};
  return assign(options.interval_of(Metric::kAlloc), size);
}

Status set_stack_depth(Draft& draft, std::string_view value) {
  const std::vector<std::string_view> depths = pieces(value, '/');
  if (depths.size() == 2)
    draft.options.warnings.emplace_back("The second number of jstackdepth has no effect");
  return assign(draft.options.jstackdepth,
                parse_count(depths.size() == 2 ? depths[0] : value, 1, kDeepestStack));
}

Status set_native_stacks(Draft& draft, std::string_view value) {
  const std::string mode = lowercase(value);
  // JMH offers lbr, which async-profiler now reads as "no".
  draft.options.native_frames = !is_one_of(mode, "no none lbr");
  if (draft.options.native_frames && !is_one_of(mode, kNativeStackModes)) {
    return not_one_of("mode", mode, kNativeStackModes);
  }
  return Ok{};
}

Status set_signals(Draft& draft, std::string_view value) {
  const std::vector<std::string_view> numbers = pieces(value, '/');
  if (numbers.size() != 2) return assign(draft.options.cpu_signal, parse_signal(value));
  if (Status set = assign(draft.options.cpu_signal, parse_signal(numbers[0])); !set) return set;
  return assign(draft.options.wall_signal, parse_signal(numbers[1]));
}

Status set_log_level(Draft& draft, std::string_view value) {
  const std::string name = lowercase(value);
  const std::vector<std::string_view> names = pieces(kLogLevelNames, ' ');
  const auto found = std::ranges::find(names, name == "trace" ? "debug" : name);
  if (found == names.end()) return not_one_of("level", name, kLogLevelNames);
  draft.options.loglevel = static_cast<LogLevel>(found - names.begin());
  return Ok{};
}

Status set_memory_limit(Draft& draft, std::string_view value) {
  return set_size(draft.options.memlimit_bytes, value, kSmallestMemoryLimit, "10m");
}

Status set_chunk_size(Draft& draft, std::string_view value) {
  return set_size(draft.options.chunksize_bytes, value, kSmallestChunk, "64k");
}

Status set_files_kept(Draft& draft, std::string_view value) {
  return assign(draft.options.keep, parse_count(value, 0, 1'000'000));
}

}  // namespace belay::options
