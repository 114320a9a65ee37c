#include "agent/options/table.h"

#include <array>

#include "agent/options/counting.h"
#include "agent/options/draft.h"
#include "agent/options/narrowing.h"
#include "agent/options/selecting.h"
#include "agent/options/tracing.h"
#include "agent/options/values.h"
#include "agent/plumbing/words.h"

namespace belay::options {
namespace {

auto& field(Draft& draft, auto SamplingSettings::* member) { return draft.options.*member; }
auto& field(Draft& draft, auto Options::* member) { return draft.options.*member; }
auto& field(Draft& draft, auto OutputSettings::* member) { return draft.options.output.*member; }
auto& field(Draft& draft, auto Draft::* member) { return draft.*member; }

template <auto kMember>
Status on(Draft& draft, std::string_view /*value*/) {
  field(draft, kMember) = true;
  return Ok{};
}

template <auto kMember>
Status text(Draft& draft, std::string_view value) {
  field(draft, kMember) = value;
  return Ok{};
}

template <auto kMember>
Status append(Draft& draft, std::string_view value) {
  field(draft, kMember).emplace_back(value);
  return Ok{};
}

template <auto kMember, auto kParse, auto... kLimits>
Status parsed(Draft& draft, std::string_view value) {
  return assign(field(draft, kMember), kParse(value, kLimits...));
}

template <auto kMember>
Status rows(Draft& draft, std::string_view value) {
  return set_text_rows(draft, field(draft, kMember), value);
}

template <Action kAction>
Status action(Draft& draft, std::string_view /*value*/) {
  return set_action(draft, kAction);
}

template <Format kFormat, bool kByAlias = false>
Status format(Draft& draft, std::string_view /*value*/) {
  if (kByAlias && kFormat == Format::kFlameGraph) draft.options.output.tree = true;
  return set_format(draft, kFormat);
}

// Only a metric with an interval of its own takes a value.
constexpr std::string_view value_of(Metric metric) {
  const MetricTraits& traits = traits_of(metric);
  if (metric == Metric::kTrace) return "[METHOD]";
  if (traits.interval_from != metric) return "";
  if (traits.interval == MetricTraits::Interval::kPeriod) return "[PERIOD]";
  if (traits.unit == "ns") return traits.unasked ? "TIME" : "[TIME]";
  return traits.unit == "bytes" ? "[SIZE]" : "[N]";
}

template <Metric kEvent>
Status event(Draft& draft, std::string_view value) {
  if (kEvent == Metric::kTrace) return add_traced(draft, value);
  if (traits_of(kEvent).unasked) return tune(draft.options, kEvent, value);
  if (traits_of(kEvent).companion) {
    draft.companions.push_back(kEvent);
    return value.empty() ? Ok{} : tune(draft.options, kEvent, value);
  }
  draft.live_only |= kEvent == Metric::kLive;
  draft.leak_only |= kEvent == Metric::kLeak;
  return add_event(draft, kEvent, value_of(kEvent).empty() ? "" : value);
}

// Filled while compiling, since the library has no static constructors.
template <typename Item, size_t kRoom>
struct List {
  std::array<Item, kRoom> items{};
  size_t size = 0;

  constexpr void add(std::span<const Item> more) {
    for (const Item& item : more) items[size++] = item;
  }
  constexpr operator std::string_view() const { return {items.data(), size}; }  // NOLINT(*-explicit-*)
};

// The names of the metrics from `first` on, or of those that `all` turns on, within a text.
constexpr List<char, 512> naming(std::string_view before, size_t first, bool only_in_all,
                                 std::string_view separator, std::string_view last_separator,
                                 std::string_view after) {
  List<std::string_view, kMetrics.size()> names;
  for (const MetricTraits& metric : std::span(kMetrics).subspan(first)) {
    if (metric.in_all || !only_in_all) names.add({&metric.name, 1});
  }
  List<char, 512> text;
  text.add(before);
  for (size_t i = 0; i < names.size; ++i) {
    if (i > 0) text.add(i + 1 < names.size ? separator : last_separator);
    text.add(names.items[i]);
  }
  text.add(after);
  return text;
}

constexpr auto kEventChoices = naming("", 0, false, " ", " ", " itimer ctimer cpu-clock");
constexpr auto kEventHelp = naming(
    "cpu (default), ", 1, false, ", ", " or ",
    "; repeat it for several. cpu-clock is cpu by perf events, with kernel frames; "
    "ctimer and itimer name the other engines. Also a perf event, such as page-faults, or a native function");
constexpr auto kAllHelp = naming("", 0, true, ", ", " and ", " together");

constexpr auto kMetricRows = []<size_t... kAt>(std::index_sequence<kAt...>) {
  return std::array{Row{Group::kEvents, kMetrics[kAt].name, kMetrics[kAt].flag, value_of(Metric{kAt}),
                        kMetrics[kAt].help, event<Metric{kAt}>}...};
}(std::make_index_sequence<kMetrics.size()>());

// Those without help are no options.
constexpr auto kFormatRows = []<size_t... kAt>(std::index_sequence<kAt...>) {
  return std::array{
      std::array{Row{Group::kFormat, kFormats[kAt].name, "", "", kFormats[kAt].help, format<Format{kAt}>},
                 Row{Group::kFormat, kFormats[kAt].alias, "", "", kFormats[kAt].alias_help,
                     format<Format{kAt}, true>}}...};
}(std::make_index_sequence<kFormats.size()>());

using enum Group;

// clang-format off
constexpr auto kOwnRows = std::to_array<Row>({
  {kAction, "start", "", "", "Start profiling, with earlier data cleared", action<Action::kStart>},
  {kAction, "resume", "", "", "Start profiling, with earlier data kept. Without a file, a stopped loop goes on", action<Action::kResume>},
  {kAction, "stop", "", "", "Stop profiling and write the result", action<Action::kStop>},
  {kAction, "dump", "", "", "Write the result so far, and carry on", action<Action::kDump>},
  {kAction, "status", "", "", "Say what is running, who started it and how well it is going", action<Action::kStatus>},
  {kAction, "metrics", "", "", "Print the profiler's counters, one a line", action<Action::kMetrics>},
  {kAction, "list", "", "", "List the events that this JVM supports", action<Action::kList>},
  {kAction, "version", "", "", "Print the version: with a target, that of the profiler in it", action<Action::kVersion>},

  {kEvents, "event", "-e --event", "EVENT", kEventHelp, add_named_event, kEventChoices},
  {kEvents, "interval", "-i --interval", "TIME", "Time between samples of cpu (10ms, at least 100us), or of wall when cpu is off. With only Java methods, record every Nth call", text<&Draft::interval>},
  {kEvents, "all", "--all", "", kAllHelp, add_all_events},
  {kEvents, "nofree", "--nofree", "", "With nativemem: do not follow frees, so that there is no leak event", on<&Draft::no_free>},
  {kEvents, "ttsp", "--ttsp", "", "Keep only the samples taken while the JVM waits for threads to reach a safepoint, and record each wait", set_ttsp},
  {kEvents, "begin", "--begin", "FUNCTION", "Keep only samples inside windows, which open when this native function is entered", set_begin},
  {kEvents, "end", "--end", "FUNCTION", "The native function whose entry closes a window", set_end},
  {kEvents, "nostop", "--nostop", "", "Record the windows, and keep the samples outside them too", on<&Draft::nostop>},
  {kEvents, "filter", "--filter", "[IDS]", "Keep only the samples of these threads, as in 4021;4030-4039, and of those that the Java API adds", set_filter},
  {kEvents, "features", "-F --features", "LIST", "Add frames: comptask (the method being compiled), vtable (a call's receiver) or pcaddr (the address); join them with +", set_features, kFeatureNames},
  {kEvents, "jstackdepth", "-j --jstackdepth", "N", "The most frames in a stack (2048)", set_stack_depth},
  {kEvents, "cstack", "--cstack", "MODE", "'no' leaves native frames out; fp, dwarf, vm and vmx all keep them", set_native_stacks, kNativeStackModes},
  {kEvents, "alluser", "--all-user", "", "Leave kernel frames out", on<&Options::all_user>},
  {kEvents, "signal", "--signal", "N[/M]", "Signal numbers for cpu and wall samples", set_signals},
  {kEvents, "record-cpu", "--record-cpu", "", "Put samples of cpu and perf events under a frame for their CPU, such as [CPU-3]", on<&Options::record_cpu>},
  {kEvents, "target-cpu", "--target-cpu", "N", "Sample cpu and perf events only on that CPU", parsed<&Options::target_cpu, parse_count, 0, 65535>},
  {kEvents, "sched", "--sched", "", "Put stacks under a frame for their thread's scheduling policy, such as [SCHED_BATCH]", on<&Options::record_policy>},
  {kEvents, "fdtransfer", "--fdtransfer", "", "Have the command, with its own rights, open perf events for the JVM", on<&Options::fdtransfer>},

  {kSession, "", "-d --duration", "PERIOD", "How long to collect (60s), or to run top or push"},
  {kSession, "timeout", "--timeout", "WHEN", "Stop after a period, or at a time of day; the command returns at once", parsed<&Options::timeout, parse_schedule>},
  {kSession, "loop", "--loop", "WHEN", "Begin a new file this often, or daily at a time; its name needs %t or %n", parsed<&Options::loop, parse_schedule>},
  {kSession, "keep", "--keep", "N", "With loop, delete all but the newest N complete files (keep all)", parsed<&Options::keep, parse_count, 0, 1'000'000>},
  {kSession, "maxsize", "--maxsize", "SIZE", "Delete Belay's oldest loop files and blackboxes in those folders, of any run, beyond this size. With push PID, the most that may wait (256m)", parsed<&Options::maxsize_bytes, parse_size>},
  {kSession, "maxage", "--maxage", "PERIOD", "Delete those that are older than this", parsed<&Options::maxage_seconds, parse_seconds>},
  {kSession, "memlimit", "--memlimit", "SIZE", "The most memory that the profiler uses (64m, at least 10m)", set_memory_limit},
  {kSession, "blackbox", "--blackbox", "DIR", "Keep samples in a file mapping there, for 'belay recover' after a crash", text<&Options::blackbox>},
  {kSession, "chunksize", "--chunksize", "SIZE", "The largest JFR chunk (100m, at most 1g)", set_chunk_size},
  {kSession, "chunktime", "--chunktime", "PERIOD", "The longest JFR chunk (1h)", parsed<&Options::chunktime_seconds, parse_seconds>},
  {kSession, "jfrsync", "--jfrsync", "[CONFIG]", "Put the JDK's own events in the JFR file too: default, profile, a .jfc file, or +EVENT+EVENT", set_jfr_sync},
  {kSession, "service", "--service", "NAME", "The service name in OTLP output, and for push", text<&Options::service>},
  {kSession, "loglevel", "-L --log", "LEVEL", "debug, info (default), warn, error or none", set_log_level, kLogLevelNames},
  {kSession, "log", "", "PATH", "Write the profiler's messages to a file", text<&Options::log>},
  {kSession, "quiet", "-q --quiet", "", "Leave out progress and 'Profiling started'", on<&Options::quiet>},

  {kFormat, "flat", "", "[N]", "Text: the top N methods (any other ending: 200)", rows<&OutputSettings::flat>},
  {kFormat, "traces", "", "[N]", "Text: the top N stacks (any other ending: 100)", rows<&OutputSettings::traces>},

  {kOutput, "file", "-f --file", "PATH", "Where to write; %p is the pid, %t the time, %n a sequence number, %{X} a variable", text<&Options::file>},
  {kOutput, "", "-o --format", "FORMAT", "The format, if not the one that the file's ending gives"},
  {kOutput, "from", "--from", "MOMENT", "Only what happened from then on: 14:05, 2026-03-04T14:05, or 10m before the end", set_from},
  {kOutput, "to", "--to", "MOMENT", "Only what happened before then", set_to},
  {kOutput, "last", "--last", "PERIOD", "Only so long before the end, or before --to; it needs a unit", set_last},
  {kOutput, "", "--baseline", "MOMENT", "With diff: compare the period with one of the same length that begins then"},
  {kOutput, "", "--scale", "HOW", "With diff: scale the earlier profile to the later one's time or total, or by none. The default is time, and none for recordings of 'belay run'", nullptr, "time total none"},
  {kOutput, "", "--fail-above", "PERCENT", "With diff: exit with 3 if a method or a total grew by more than this, such as 10%, and by more than noise"},
  {kOutput, "thread", "--thread", "PATTERN", "Only threads with such a name or id; * matches anything; repeatable", add_thread},
  {kOutput, "label", "--label", "KEY=VALUE", "Only samples with such a label; * in the value matches anything; repeatable", add_label},
  {kOutput, "slowerthan", "--slower-than", "PERIOD", "Only spans at least this long, and their samples; it needs a unit. A session that names no event then records wall (10ms), lock, holders and pinned", set_slower_than},
  {kOutput, "total", "--total", "", "Count nanoseconds or bytes", on<&OutputSettings::total>},
  {kOutput, "samples", "--samples", "", "Count samples (the default)", on<&OutputSettings::samples>},
  {kOutput, "threads", "-t --threads", "", "Keep threads apart; at the start, virtual threads too", on<&OutputSettings::threads>},
  {kOutput, "include", "-I --include", "PATTERN", "Only stacks with such a frame; * at either end matches anything; repeatable", append<&OutputSettings::include>},
  {kOutput, "exclude", "-X --exclude", "PATTERN", "No stacks with such a frame; repeatable", append<&OutputSettings::exclude>},
  {kOutput, "simple", "-s --simple", "", "Class names without their package", on<&OutputSettings::simple>},
  {kOutput, "dot", "--dot", "", "Dots in class names, in place of slashes", on<&OutputSettings::dot>},
  {kOutput, "norm", "-n --norm", "", "Lambda names without their address", on<&OutputSettings::norm>},
  {kOutput, "sig", "-g --sig", "", "Method signatures", on<&OutputSettings::sig>},
  {kOutput, "ann", "-a --ann", "", "Mark Java frames as interpreted, compiled or inlined", on<&OutputSettings::ann>},
  {kOutput, "lib", "-l --lib", "", "Library names before native frames", on<&OutputSettings::lib>},
  {kOutput, "lines", "--lines", "", "Line numbers after Java frames", on<&OutputSettings::lines>},
  {kOutput, "jfrcontext", "--jfrcontext", "", "Add Pyroscope's span and label fields to JFR; jfrconv cannot read them", on<&OutputSettings::jfr_context>},
  {kOutput, "title", "--title", "TEXT", "The flame graph's title", text<&OutputSettings::title>},
  {kOutput, "minwidth", "--minwidth", "PERCENT", "Leave narrower frames out of the flame graph", parsed<&OutputSettings::minwidth, parse_percent>},
  {kOutput, "reverse", "--reverse", "", "Merge the flame graph's stacks from the leaf", on<&OutputSettings::reverse>},
  {kOutput, "inverted", "--inverted", "", "Turn the flame graph upside down", on<&OutputSettings::inverted>},

  {kCommand, "", "--attach-timeout", "PERIOD", "How long to wait for each answer from the target (10s)"},
  {kCommand, "", "--libpath", "PATH", "The library to load, as the target sees it"},
  {kCommand, "", "--stacks", "", "With doctor: print the native stack of every thread, in place of the checks"},
  {kCommand, "", "--native", "", "With run: also profile the command's programs that have no JVM"},
  {kCommand, "", "--endpoint", "URL", "With push: the receiver (OTEL_EXPORTER_OTLP_ENDPOINT)"},
  {kCommand, "", "--protocol", "NAME", "With push: otlp (default) or pyroscope", nullptr, "otlp pyroscope"},
  {kCommand, "", "--config", "PATH", "With push: a file of OTEL_* settings, such as headers with credentials"},
  {kCommand, "", "--state", "DIR", "With push: where to keep its position, and profiles that wait to be sent"},
  {kCommand, "", "--once", "", "With push: send a folder's closed files, or 15 seconds of a JVM, and end"},
  {kCommand, "", "-v --version", "", "Print the version"},
  {kCommand, "", "-h --help", "", "Print this help"},

  {kIgnored, "clock", "--clock", "SOURCE", "JFR ticks are always those of CLOCK_MONOTONIC and System.nanoTime"},
  {kIgnored, "jfropts", "--jfropts", "LIST", "A recording always has the same parts"},
  {kIgnored, "mcache", "", "[N]", "Method names need no cache setting"},
  {kIgnored, "nobatch", "--nobatch", "", "Wall samples have one form"},
  {kIgnored, "tlab", "--tlab", "", "The allocation sampler is chosen to suit the JDK"},
  {kIgnored, "width", "--width", "N", "The flame graph fits its window"},
  {kIgnored, "height", "--height", "N", "The flame graph fits its window"},

  {kRefused, "server", "", "ADDRESS", "Listening for commands inside the JVM"},
});
// clang-format on

// With the rows of the schema's metrics before `all`, and those of its formats before `flat`.
constexpr auto kTable = [] {
  List<Row, kOwnRows.size() + kMetrics.size() + (2 * kFormats.size())> rows;
  for (const Row& own : kOwnRows) {
    if (own.key == "all") rows.add(kMetricRows);
    for (const auto& words : kFormatRows) {
      for (const Row& word : words) {
        if (own.key == "flat" && !word.help.empty()) rows.add({&word, 1});
      }
    }
    rows.add({&own, 1});
  }
  return rows;
}();

}  // namespace

std::span<const Row> table() { return {kTable.items.data(), kTable.size}; }

const Row* find_key(std::string_view key) {
  const std::string lower = lowercase(key);
  for (const Row& row : table()) {
    if (row.in_option_string() && row.key == lower) return &row;
  }
  return nullptr;
}

}  // namespace belay::options
