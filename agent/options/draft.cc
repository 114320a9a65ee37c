#include "agent/options/draft.h"

#include <algorithm>
#include <array>
#include <csignal>

#include "agent/options/counting.h"
#include "agent/options/table.h"
#include "agent/options/tracing.h"
#include "agent/options/values.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"

namespace belay::options {
namespace {

constexpr uint64_t kDeepestStack = 16384;

// Events that are cpu, by one engine.
constexpr auto kEngineEvents = std::to_array<std::pair<std::string_view, CpuEngine>>(
    {{"itimer", CpuEngine::kItimer}, {"ctimer", CpuEngine::kCtimer}, {"cpu-clock", CpuEngine::kPerf}});

bool is_one_of(std::string_view word, std::string_view words) {
  return std::ranges::count(pieces(words, ' '), word) > 0;
}

Error not_one_of(std::string_view what, std::string_view typed, std::string_view words) {
  const std::vector<std::string_view> known = pieces(words, ' ');
  return {formatted("unknown {}; use {}.{}", what, alternatives(known), suggestion(typed, known))};
}

Error unknown_event(const std::string& name) {
  return {"unknown event; 'belay list' shows those of a JVM." + suggest_event(name)};
}

// Zero keeps the default, as the Java API's start(event, 0) expects.
Status set_period(uint64_t& field, std::string_view value, uint64_t shortest) {
  const Result<uint64_t> time = parse_time(value);
  if (!time) return time.error();
  if (*time == 0) return Ok{};
  if (*time < shortest) {
    const bool bare = value.find_first_not_of("0123456789") == std::string_view::npos;
    std::string least = readable_duration(shortest);
    std::erase(least, ' ');
    return Error{formatted("too short to be safe; the least is {}.{}", least,
                           bare ? " A number without a unit is nanoseconds." : "")};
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
  return Error{formatted("signal {} is not safe to take; use 10, 16, 26, 27, 30, or {} to {}", signal,
                         SIGRTMIN, nio_wakeup - 1)};
}

Status set_size(uint64_t& field, std::string_view value, std::string_view least) {
  const Result<uint64_t> size = parse_size(value);
  if (size && *size < *parse_size(least)) return Error{formatted("too small; the least is {}", least)};
  return assign(field, size);
}

}  // namespace

Status set_action(Draft& draft, Action action) {
  Action& current = draft.options.action;
  if (current != Action::kNone && current != action) {
    return Error{formatted("only one action can be given, and '{}' came first", name_of(current))};
  }
  current = action;
  return Ok{};
}

Status set_format(Draft& draft, Format format) {
  OutputSettings& output = draft.options.output;
  if (output.format_given && output.format != format) {
    // Text begins with a summary, so the two go together.
    if (std::max(output.format, format) != Format::kText)
      return Error{formatted("only one format can be given, and '{}' came first", name_of(output.format))};
    format = Format::kText;
  }
  output.format = format;
  output.format_given = true;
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
  if (const std::optional<Metric> metric = metric_named(lower)) return add_event(draft, *metric, "");
  if (lower.find('.') != kNowhere && lower.find_first_of(":=") == kNowhere) return add_traced(draft, name);
  for (const auto& [engine_name, named] : kEngineEvents) {
    if (engine_name != lower) continue;
    CpuEngine& engine = draft.options.engine;
    if (engine != CpuEngine::kAuto && engine != named)
      return Error{formatted("only one CPU engine can run, and {} came first", name_of(engine))};
    engine = named;
    return add_event(draft, Metric::kCpu, "");
  }
  if (names_a_counter(trimmed(name))) return add_counter(draft, trimmed(name));
  return unknown_event(lower);
}

Status add_event(Draft& draft, Metric event, std::string_view value) {
  if (!draft.options.has(event)) draft.options.events.push_back(event);
  if (value.empty()) return Ok{};
  draft.tuned.push_back(event);
  return tune(draft.options, event, value);
}

Status add_all_events(Draft& draft, std::string_view /*value*/) {
  for (const Metric metric : kEveryMetric) {
    if (traits_of(metric).in_all && !draft.options.has(metric)) draft.options.events.push_back(metric);
  }
  return Ok{};
}

Status tune(Options& options, Metric event, std::string_view value) {
  const Metric owner = traits_of(event).interval_from;
  const MetricTraits& traits = traits_of(owner);
  uint64_t& interval = options.interval_of(owner);
  if (owner == Metric::kCounter) return assign(interval, parse_event_count(value));
  if (traits.is_timer()) return set_period(interval, value, traits.least_interval);
  if (traits.interval == MetricTraits::Interval::kPeriod) {
    const Result<uint64_t> seconds = parse_seconds(value);
    return seconds ? assign(interval, Result<uint64_t>(*seconds * kSecond)) : seconds.error();
  }
  if (traits.unit == "ns") return assign(interval, parse_time(value));
  if (traits.unit != "bytes") return assign(interval, parse_count(value, 0, UINT32_MAX));
  const Result<uint64_t> size = parse_size(value);
  if (owner == Metric::kAlloc && size && *size > INT32_MAX)
    return Error{"too large; the JVM takes less than 2g"};
  if (owner == Metric::kAlloc) options.alloc_interval_given = true;
  return assign(interval, size);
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
  return set_size(draft.options.memlimit_bytes, value, "10m");
}

// JMH spells its switches out.
Status set_jfr_sync(Draft& draft, std::string_view value) {
  const std::string word = lowercase(value);
  if (value.starts_with('+')) {
    const std::vector<std::string_view> items = pieces(value, '+');
    const auto malformed = [](std::string_view item) {
      const bool has_setting = item.find_first_of("#=") != kNowhere;
      const bool named = !take_until(item, "#").empty();
      return !named || (has_setting && (take_until(item, "=").empty() || item.empty()));
    };
    if (items.empty() || std::ranges::any_of(items, malformed))
      return Error{"a list is of +EVENT or +EVENT#SETTING=VALUE, as in +jdk.SocketRead#threshold=1ms"};
  }
  draft.options.jfrsync = word == "false" ? "" : word.empty() || word == "true" ? "default" : value;
  return Ok{};
}

Status set_chunk_size(Draft& draft, std::string_view value) {
  return set_size(draft.options.chunksize_bytes, value, "64k");
}

}  // namespace belay::options
