#pragma once

// What the rows of the option table do. A setter gets the item's value, empty if there is none, and its
// error completes "key=value: ".

#include <optional>
#include <string>
#include <string_view>

#include "agent/options/options.h"
#include "safety/result.h"

namespace belay::options {

// Options, and what can be settled only once every item has been seen.
struct Draft {
  Options options;
  std::optional<std::string> interval;
  std::vector<Metric> tuned;  // Events that were given a value of their own.
  bool live_only = false;
  bool leak_only = false;
  bool no_free = false;
  std::vector<Metric> companions;  // Their options choose nothing for a stop or a dump.
  bool nostop = false;
};

inline constexpr std::string_view kLogLevelNames = "debug info warn error none";
inline constexpr std::string_view kNativeStackModes = "no fp dwarf vm vmx";

Status set_action(Draft& draft, Action action);
Status set_format(Draft& draft, Format format);
Status set_text_rows(Draft& draft, uint32_t& rows, std::string_view value);

Status add_named_event(Draft& draft, std::string_view name);
// Turns the event on; a value is its interval or threshold.
Status add_event(Draft& draft, Metric event, std::string_view value);
Status add_all_events(Draft& draft, std::string_view value);
Status tune(Options& options, Metric event, std::string_view value);

Status set_stack_depth(Draft& draft, std::string_view value);
Status set_native_stacks(Draft& draft, std::string_view value);
Status set_signals(Draft& draft, std::string_view value);
Status set_log_level(Draft& draft, std::string_view value);
Status set_memory_limit(Draft& draft, std::string_view value);
Status set_chunk_size(Draft& draft, std::string_view value);
Status set_jfr_sync(Draft& draft, std::string_view value);

// Stores a parsed value, or passes its error on.
template <typename Field, typename Value>
Status assign(Field& field, const Result<Value>& value) {
  if (!value) return value.error();
  field = static_cast<Field>(*value);
  return Ok{};
}

}  // namespace belay::options
