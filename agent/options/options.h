#pragma once

#include <cstdint>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "agent/schema/output_settings.h"
#include "agent/schema/sampling_settings.h"
#include "agent/schema/selection.h"
#include "safety/result.h"

namespace belay::options {

// One `key` or `key=value` of an option string.
struct Item {
  std::string key;
  std::optional<std::string> value;

  bool operator==(const Item&) const = default;
};

enum class Action : uint8_t { kNone, kStart, kResume, kStop, kDump, kStatus, kMetrics, kList, kVersion };
enum class LogLevel : uint8_t { kDebug, kInfo, kWarn, kError, kNone };

std::string_view name_of(Action action);
using belay::name_of;
std::string_view name_of(CpuEngine engine);
std::string_view name_of(LogLevel level);  // In capitals, as in "[WARN] text".

// The answer to `list`.
std::string event_list();

// A period, or a local time of day.
struct Schedule {
  uint64_t seconds = 0;  // The period, or the seconds after midnight.
  bool time_of_day = false;

  // Always at least 1: a time of day that has come means tomorrow's.
  uint64_t seconds_from(time_t now) const;
};

// A checked command. Every interval and threshold holds its final value, also for events that are off.
struct Options : SamplingSettings {
  Action action = Action::kNone;

  std::string file;  // A pattern: see expand_file_pattern.
  std::string log;
  LogLevel loglevel = LogLevel::kInfo;
  bool quiet = false;
  bool fdtransfer = false;

  std::optional<Schedule> timeout;
  std::optional<Schedule> loop;  // Only with a `file` that holds %t or %n.
  uint32_t keep = 0;             // The most files that `loop` keeps; 0 keeps all.
  uint64_t maxsize_bytes = 0;    // Of the files that Belay has written in a folder; 0 for no limit.
  uint64_t maxage_seconds = 0;   // Likewise.
  std::string blackbox;
  std::string service;
  uint64_t chunksize_bytes = uint64_t{100} << 20;
  uint64_t chunktime_seconds = 3600;
  std::string jfrsync;  // A configuration's name, a path, or +EVENT+EVENT. Empty if it is off.

  OutputSettings output;
  Selection selection;  // Only with a dump or a stop, but for slower_than_ns.
  std::vector<std::string> warnings;
  std::vector<Item> items;  // As they were given.

  bool starts() const { return action == Action::kStart || action == Action::kResume; }
};

// Splits at commas, then at each item's first `=`. There is no quoting. Empty items are dropped.
std::vector<Item> split(std::string_view text);

Result<Options> parse(const std::vector<Item>& items);

// What a stop or dump writes: the output options given at start, overridden by its own.
OutputSettings merge_output(const OutputSettings& at_start, const OutputSettings& later);

// Replaces %p, %t (local yyyyMMdd-HHmmss), %n, %n{MAX} (sequence modulo MAX), %{ENV} and %%. Any other % is
// kept. Fails on an unset variable or a malformed brace.
Result<std::string> expand_file_pattern(std::string_view pattern, int pid, uint64_t sequence, time_t time);

// Where %n goes on: after the highest number among the pattern's files of any time, or with %n{MAX} after
// the newest file's. Zero when there is none. It reads the folders.
uint64_t next_sequence(std::string_view pattern, int pid);

}  // namespace belay::options
