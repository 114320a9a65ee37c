#include <algorithm>
#include <array>

#include "agent/options/counting.h"
#include "agent/options/draft.h"
#include "agent/options/narrowing.h"
#include "agent/options/options.h"
#include "agent/options/selecting.h"
#include "agent/options/table.h"
#include "agent/options/tracing.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"

namespace belay::options {
namespace {

constexpr uint32_t kTextMethods = 200;
constexpr uint32_t kTextStacks = 100;

// Text under such a name would only mislead.
constexpr auto kMisleadingEndings =
    std::to_array<std::string_view>({".svg", ".png", ".pdf", ".pb", ".gz", ".zip"});

std::string spelling(const Item& item) {
  return item.value ? formatted("{}={}", item.key, *item.value) : item.key;
}

Status apply(Draft& draft, const Row& row, const Item& item) {
  // JMH spells its switches out, as in threads=true and filter=false.
  const std::string value = item.value.value_or("");
  if ((row.value.empty() || row.group == Group::kRefused) && lowercase(value) == "false") return Ok{};
  if (row.group == Group::kRefused) return Error{formatted("not supported by Belay ({})", row.help)};
  if (row.group == Group::kIgnored) {
    draft.options.warnings.push_back(formatted("Option '{}' has no effect. {}", item.key, row.help));
    return Ok{};
  }
  if (value.find('\0') != std::string::npos) return Error{"the value holds a NUL character"};
  if (row.value.empty() && item.value && lowercase(value) != "true")
    return Error{"it takes no value but true or false"};
  if (!row.value.empty() && !row.value_is_optional() && value.empty()) {
    return Error{formatted("it needs a value, as in {}={}", item.key, row.value)};
  }
  return row.apply(draft, value);
}

// Profiling into the first half of a path would be worse than a refusal.
bool is_rest_of_path(const Item& previous, const Item& unknown) {
  const Row* row = find_key(previous.key);
  return row != nullptr && (row->value == "PATH" || row->value == "DIR") &&
         unknown.key.find_first_of("./") != std::string::npos;
}

std::string suggest_key(std::string_view key) {
  std::vector<std::string_view> keys;
  for (const Row& row : table()) {
    if (row.apply != nullptr) keys.push_back(row.key);
  }
  return suggestion(key, keys);
}

Status apply_all(Draft& draft, const std::vector<Item>& items) {
  const Item* last_known = nullptr;
  for (const Item& item : items) {
    if (const Row* row = find_key(item.key)) {
      if (Status applied = apply(draft, *row, item); !applied) {
        return Error{formatted("{}: {}", spelling(item), applied.error().message)};
      }
      last_known = &item;
    } else if (last_known != nullptr && is_rest_of_path(*last_known, item)) {
      return Error{
          formatted("{},{}: a path in an option string cannot hold a comma; name the file as %{{VARIABLE}}",
                    spelling(*last_known), spelling(item))};
    } else if (last_known != nullptr && lowercase(last_known->key) == "filter" &&
               to_integer(item.key.substr(0, 1))) {
      return Error{formatted("{},{}: in an option string, separate ids with semicolons",
                             spelling(*last_known), item.key)};
    } else {
      draft.options.warnings.push_back(
          formatted("Unknown option '{}' is ignored.{}", item.key, suggest_key(item.key)));
    }
  }
  return Ok{};
}

Status settle_interval(Draft& draft) {
  if (!draft.interval) return Ok{};
  Options& options = draft.options;
  const std::string& value = *draft.interval;
  Metric event = Metric::kCpu;
  if (!options.events.empty() && !options.has(Metric::kCpu)) {
    event = options.has(Metric::kWall) ? Metric::kWall : options.events.front();
  }
  if (options.has(Metric::kCounter) && !options.has(Metric::kCpu)) event = Metric::kCounter;
  if (std::ranges::count(draft.tuned, event) > 0) return Ok{};
  // Pyroscope sends its CPU interval as a bare number whatever the event; it is no size or threshold.
  if (!traits_of(event).is_timer() && event != Metric::kCounter &&
      value.find_first_not_of("0123456789") == std::string::npos) {
    if (value != "0") {
      options.warnings.push_back(
          formatted("interval={} is ignored: without a unit it applies only to cpu and wall", value));
    }
    return Ok{};
  }
  const Status tuned = tune(options, event, value);
  if (!tuned) return Error{formatted("interval={}: {}", value, tuned.error().message)};
  return Ok{};
}

std::string other_endings() {
  std::vector<std::string_view> endings = {".jfr"};
  for (const FormatTraits& format : kFormats) {
    const std::string_view usual = format.endings[0];
    if (!usual.empty() && usual != ".html" && usual != ".jfr") endings.push_back(usual);
  }
  endings.emplace_back(".txt");
  return alternatives(endings);
}

Status settle_format(Options& options) {
  OutputSettings& output = options.output;
  if (output.format_given || options.file.empty()) return Ok{};
  output.format_given = true;
  const std::string name = lowercase(options.file);
  const auto fits = [&](std::string_view ending) { return !ending.empty() && name.ends_with(ending); };
  for (size_t i = 0; i < kFormats.size(); ++i) {
    output.format = static_cast<Format>(i);
    if (std::ranges::any_of(kFormats[i].endings, fits)) return Ok{};
  }
  if (const auto* ending = std::ranges::find_if(kMisleadingEndings, fits);
      ending != kMisleadingEndings.end()) {
    return Error{formatted("file={}: Belay writes no {} files; use .html for a flame graph, or {}",
                           options.file, *ending, other_endings())};
  }
  output.format = options.jfrsync.empty() ? Format::kText : Format::kJfr;
  output.flat = kTextMethods;
  output.traces = kTextStacks;
  return Ok{};
}

std::optional<Metric> sole_event(const Draft& draft) {
  const std::vector<Metric>& events = draft.options.events;
  if (events.size() == 1) return events.front();
  // In async-profiler, `live` narrows an allocation profile to its survivors.
  if (events.size() == 2 && draft.live_only && draft.options.has(Metric::kAlloc)) return Metric::kLive;
  if (events.size() == 2 && draft.leak_only && draft.options.has(Metric::kNativeMem)) return Metric::kLeak;
  if (events.size() == 2 && draft.options.has(Metric::kLock) && draft.options.has(Metric::kHolders) &&
      traits_of(draft.options.output.format).holds_one_event) {
    return Metric::kHolders;
  }
  return std::nullopt;
}

// As in async-profiler, a session with nativemem follows frees unless it is told not to.
Status settle_frees(Draft& draft) {
  Options& options = draft.options;
  if (!draft.no_free)
    return options.starts() && options.has(Metric::kNativeMem) ? add_event(draft, Metric::kLeak, "") : Ok{};
  if (draft.leak_only || (options.has(Metric::kLeak) && !options.has(Metric::kNativeMem)))
    return Error{"leak needs the frees that nofree leaves out"};
  std::erase(options.events, Metric::kLeak);
  return Ok{};
}

// Whether two files of a loop get different names.
bool varies(std::string_view pattern) {
  for (size_t i = 0; i + 1 < pattern.size(); ++i) {
    if (pattern[i] != '%') continue;
    if (pattern[i + 1] == 't' || pattern[i + 1] == 'n') return true;
    if (pattern[i + 1] == '%') ++i;
  }
  return false;
}

// Read as bytes or seconds, maxsize=500 or maxage=7 would delete everything.
Status check_units(const Options& options, const std::vector<Item>& items) {
  constexpr uint64_t kLeastBareSize = 1 << 20;
  for (const Item& item : items) {
    const std::string value(trimmed(item.value.value_or("")));
    if (value.find_first_not_of("0123456789.") != std::string::npos) continue;
    if (item.key == "maxage")
      return Error{formatted("maxage={0}: it needs a unit, as in {0}d or {0}h", value)};
    if (item.key == "maxsize" && options.maxsize_bytes != 0 && options.maxsize_bytes < kLeastBareSize)
      return Error{formatted("maxsize={0}: it needs a unit, as in {0}m or {0}g", value)};
  }
  return Ok{};
}

Status check_combination(const Options& options) {
  if (options.output.total && options.output.samples) return Error{"total and samples exclude each other"};
  if (!options.starts()) return Ok{};
  if (options.loop && !varies(options.file)) {
    return Error{"loop needs a file whose name holds %t or %n, or each file would replace the one before"};
  }
  if (!options.jfrsync.empty() && (options.file.empty() || options.output.format != Format::kJfr))
    return Error{"jfrsync needs a JFR file from the start, such as profile.jfr"};
  if (options.keep != 0 && !options.loop)
    return Error{"keep limits the files of a loop, and no loop is given"};
  if ((options.maxsize_bytes != 0 || options.maxage_seconds != 0) && !options.loop &&
      options.blackbox.empty())
    return Error{
        "maxsize and maxage limit loop files and blackboxes, and neither loop nor blackbox is given"};
  return Ok{};
}

}  // namespace

std::vector<Item> split(std::string_view text) {
  std::vector<Item> items;
  for (std::string_view piece : pieces(text, ',')) {
    const bool has_value = piece.find('=') != kNowhere;
    Item item{std::string(trimmed(take_until(piece, "="))), std::nullopt};
    if (has_value) item.value = piece;
    if (!item.key.empty() || item.value) items.push_back(std::move(item));
  }
  return items;
}

Result<Options> parse(const std::vector<Item>& items) {
  Draft draft;
  Options& options = draft.options;
  options.items = items;
  if (Status applied = apply_all(draft, items); !applied) return applied.error();
  add_events_for_spans(options);
  if (Status settled = settle_traced(draft); !settled) return settled.error();
  if (Status settled = settle_interval(draft); !settled) return settled.error();
  if (Status settled = settle_format(options); !settled) return settled.error();
  if (Status settled = settle_selection(options); !settled) return settled.error();
  options.sole_event = options.output.event = sole_event(draft);
  if (Status settled = settle_frees(draft); !settled) return settled.error();
  if (options.events.empty() && options.starts()) options.events.push_back(Metric::kCpu);
  if (Status settled = settle_companions(draft); !settled) return settled.error();
  if (options.action == Action::kNone && options.output.format_given) options.action = Action::kDump;
  if (Status settled = settle_counting(draft); !settled) return settled.error();
  if (Status checked = check_units(options, items); !checked) return checked.error();
  if (Status checked = check_combination(options); !checked) return checked.error();
  return std::move(options);
}

}  // namespace belay::options
