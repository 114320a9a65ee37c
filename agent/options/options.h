#pragma once

#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "safety/result.h"

namespace belay::options {

// One `key` or `key=value` of an option string.
struct Item {
  std::string key;
  std::optional<std::string> value;

  bool operator==(const Item&) const = default;
};

enum class Action : uint8_t { kNone, kStart, kResume, kStop, kDump, kStatus, kMetrics, kList, kVersion };
enum class Event : uint8_t { kCpu, kWall, kAlloc, kLive, kLock, kHolders };
enum class Engine : uint8_t { kAuto, kPerf, kCtimer, kItimer };
enum class Format : uint8_t { kSummary, kText, kCollapsed, kFlameGraph, kJfr, kPprof, kOtlp, kJson };
enum class LogLevel : uint8_t { kDebug, kInfo, kWarn, kError, kNone };

std::string_view name_of(Action action);
std::string_view name_of(Event event);
std::string_view name_of(Engine engine);
std::string_view name_of(Format format);
std::string_view name_of(LogLevel level);  // In capitals, as in "[WARN] text".

// A period, or a local time of day.
struct Schedule {
  uint64_t seconds = 0;  // The period, or the seconds after midnight.
  bool time_of_day = false;

  // Always at least 1: a time of day that has come means tomorrow's.
  uint64_t seconds_from(time_t now) const;
};

// How to write a profile.
struct Output {
  static constexpr uint32_t kUnlimited = UINT32_MAX;

  Format format = Format::kSummary;
  bool format_named = false;      // By an option such as `collapsed`.
  bool format_from_file = false;  // By the file's name, whatever its ending.
  std::optional<Event> event;     // The one to show, if only one was named.
  bool total = false;
  bool samples = false;  // Said outright, so that it overrides a `total` given at start.
  bool threads = false;
  bool simple = false;
  bool dot = false;
  bool norm = false;
  bool sig = false;
  bool ann = false;
  bool lib = false;
  bool lines = false;
  std::vector<std::string> include;
  std::vector<std::string> exclude;
  std::string title;
  double minwidth = 0;  // Percent.
  bool reverse = false;
  bool inverted = false;
  bool jfr_context = false;  // Write Grafana's five extra JFR fields.
  uint32_t flat = 0;         // Rows of kText's method table; 0 leaves it out.
  uint32_t traces = 0;       // Stacks in kText; 0 leaves them out.

  // False for a bare `stop` or `dump`.
  bool requested() const { return format_named || format_from_file; }
};

// A checked command. Every interval and threshold holds its final value, also for events that are off.
struct Options {
  Action action = Action::kNone;

  // In the order named, without repeats; never empty for start and resume. kLive can come without kAlloc.
  std::vector<Event> events;
  Engine engine = Engine::kAuto;
  uint64_t cpu_interval_ns = 10'000'000;
  uint64_t wall_interval_ns = 50'000'000;
  // For kAlloc and kLive; at most INT32_MAX; 0 samples every object.
  uint64_t alloc_interval_bytes = 524'287;
  uint64_t lock_threshold_ns = 10'000;  // 0 records every wait.
  bool all_user = false;
  bool native_frames = true;  // False with cstack=no.
  uint32_t jstackdepth = 2048;
  int cpu_signal = 0;  // 0 leaves the choice to the profiler.
  int wall_signal = 0;

  std::string file;  // A pattern: see expand_file_pattern.
  std::string log;
  LogLevel loglevel = LogLevel::kInfo;
  bool quiet = false;

  std::optional<Schedule> timeout;
  std::optional<Schedule> loop;  // Only with a `file` that holds %t or %n.
  uint32_t keep = 0;             // The most files that `loop` keeps; 0 keeps all.
  uint64_t memlimit_bytes = uint64_t{64} << 20;
  std::string blackbox;
  std::string service;
  uint64_t chunksize_bytes = uint64_t{100} << 20;
  uint64_t chunktime_seconds = 3600;

  Output output;
  std::vector<std::string> warnings;

  bool has(Event event) const;
  bool starts() const { return action == Action::kStart || action == Action::kResume; }
};

// Splits at commas, then at each item's first `=`. There is no quoting. Empty items are dropped.
std::vector<Item> split(std::string_view text);

Result<Options> parse(const std::vector<Item>& items);

// What a stop or dump writes: the output options given at start, overridden by its own.
Output merge_output(const Output& at_start, const Output& later);

// Replaces %p, %t (local yyyyMMdd-HHmmss), %n, %n{MAX} (sequence modulo MAX), %{ENV} and %%. Any other % is
// kept. Fails on an unset variable or a malformed brace.
Result<std::string> expand_file_pattern(std::string_view pattern, int pid, uint64_t sequence, time_t time);

// Where %n goes on: after the highest number among the pattern's files of any time, or with %n{MAX} after
// the newest file's. Zero when there is none. It reads the folders.
uint64_t next_sequence(std::string_view pattern, int pid);

}  // namespace belay::options
