#include "agent/profile/readers/jfr/description.h"

#include <algorithm>
#include <charconv>

#include "agent/perf/event_name.h"
#include "agent/plumbing/formatted.h"

namespace belay::profile::jfr {
namespace {

constexpr uint64_t kShortestJdkPeriod = 1'000'000;  // HotSpot's sampler counts in milliseconds.

// From "20 ms", or a bare number of nanoseconds or bytes. Zero for anything else.
uint64_t parse_interval(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, uint64_t>, 5> kUnits = {
      {{"", 1}, {"ns", 1}, {"us", 1000}, {"ms", 1'000'000}, {"s", 1'000'000'000}}};
  uint64_t number = 0;
  std::string_view unit(std::from_chars(text.begin(), text.end(), number).ptr, text.end());
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  const auto* found = std::ranges::find(kUnits, unit, &std::pair<std::string_view, uint64_t>::first);
  return found == kUnits.end() ? 0 : number * found->second;
}

Recorder recorder_of(const Chunk& chunk) {
  if (chunk.id_of("belay.Recording") != 0) return Recorder::kBelay;
  const bool profiler = chunk.id_of("profiler.Log") != 0 || chunk.id_of("profiler.LiveObject") != 0;
  return profiler ? Recorder::kAsyncProfiler : Recorder::kJdk;
}

}  // namespace

Description::Description(const ChunkHeader& header, const Chunk& chunk, Quality& quality)
    : header_(header),
      chunk_(chunk),
      quality_(quality),
      recorder_(recorder_of(chunk)),
      info_{.start_wall_ns = header.start_wall_ns, .duration_ns = header.duration_ns} {
  chunk.for_each_event([&](const Type& type) { return reader_of(type.name); });
  info_.take_makeup(setting(std::string(kMakeupSetting)));
}

Chunk::Visitor Description::reader_of(std::string_view type) {
  if (type == "jdk.ActiveSetting") return [this](const Value& event) { read_setting(event); };
  if (type == "jdk.JVMInformation") return [this](const Value& event) { read_jvm(event); };
  if (type.starts_with("belay.")) return [this](const Value& event) { read_own(event); };
  if (type == kCpuTimeSampleType) {
    return [this](const Value& event) {
      least_cpu_time_period_ = std::min(least_cpu_time_period_, event["samplingPeriod"].number());
    };
  }
  if (type != "jdk.CPUTimeSamplesLost") return nullptr;
  return [this](const Value& event) {
    quality_.lose(record::Loss::kRingsFull, event["lostSamples"].number() & INT32_MAX);
  };
}

void Description::read_jvm(const Value& event) {
  info_.pid = static_cast<uint32_t>(event["pid"].number());
  const std::string version = event["jvmVersion"].text();
  info_.jvm = version.substr(0, version.find(" for "));
}

void Description::read_setting(const Value& event) {
  const std::string name = event["name"].text();
  const std::string& value = settings_[name] = event["value"].text();
  const uint64_t id = event["id"].number();
  if (name == kCallerTypesSetting) caller_types_ = value != "false";
  if (name == "enabled" && value == "true") enabled_.insert(id);
  if (const uint64_t period = name == "period" || name == "throttle" ? parse_interval(value) : 0)
    periods_[id][event["startTime"].number()] =
        name == "period" ? std::max(period, kShortestJdkPeriod) : period;
}

void Description::read_own(const Value& event) {
  const std::string_view type = event.type().name;
  if (type == "belay.Recording") {
    info_.pid = static_cast<uint32_t>(event["pid"].number());
    info_.jvm = event["jvm"].text();
    info_.service = event["service"].text();
    info_.profiler = event["profiler"].text();
  } else if (const auto metric =
                 type == "belay.Engine" ? metric_named(event["event"].text()) : std::nullopt) {
    info_.merge({.events = {{*metric, event["engine"].text(), event["interval"].number(),
                             event["fallback"].text()}}});
  } else if (type == "belay.Quality") {
    // What counts as recorded is what is read.
    const std::string name = event["name"].text();
    for_each_counter(quality_, [&](std::string_view candidate, uint64_t& counter) {
      if (candidate == name && &counter != &quality_.recorded) counter += event["increase"].number();
    });
  } else if (type == "belay.Note" && event["fault"].number() != 0) {
    quality_.fault = event["text"].text();
  } else if (type == "belay.Note") {
    quality_.note(event["text"].text());
    crashed_ = crashed_ || event["text"].text() == kCrashNote;
  }
}

const EventInfo& Description::event_of(Metric metric) {
  if (const EventInfo* known = info_.find(metric)) return *known;
  return info_.events.emplace_back(recorder_ == Recorder::kJdk ? of_jdk(metric) : of_async_profiler(metric));
}

EventInfo Description::of_async_profiler(Metric metric) {
  constexpr uint64_t kWallInterval = 50'000'000;
  const std::string_view main_event = setting("event");
  if (metric == Metric::kWall) {
    const uint64_t main = main_event == "wall" ? interval_set_by("interval", kWallInterval) : kWallInterval;
    return {.metric = metric, .interval = interval_set_by("wall", main)};
  }
  if (metric == Metric::kNativeMem) return {.metric = metric, .interval = interval_set_by("nativemem", 0)};
  if (metric == Metric::kCounter) {
    const Result<perf::EventName> name = perf::parse_event_name(main_event);
    const uint64_t usual = main_event == "context-switches" ? 2 : name ? name->default_interval : 1;
    return {metric, std::string(main_event), interval_set_by("interval", usual)};
  }
  if (metric != Metric::kCpu) return {.metric = metric};
  return {metric, std::string(setting("engine")), interval_set_by("interval", 10'000'000)};
}

std::string_view Description::counted_event() const {
  constexpr auto kClocks = std::to_array<std::string_view>({"cpu-clock", "itimer", "ctimer"});
  const std::string_view event = setting("event");
  return recorder_ == Recorder::kJdk || metric_named(event) || std::ranges::count(kClocks, event) > 0 ? ""
                                                                                                      : event;
}

EventInfo Description::of_jdk(Metric metric) {
  EventInfo event{metric, "JDK Flight Recorder"};
  const auto last_period = [&](std::string_view type) { return period_at(chunk_.id_of(type), UINT64_MAX); };
  if (metric == Metric::kWall) {
    event.interval = last_period(kNativeMethodSampleType);
    event.engine += ", native methods only";
    quality_.note(
        "The wall samples are the JDK's of threads in native methods, running or waiting: one thread in each "
        "period.");
  } else if (metric == Metric::kCpu && has_events(kCpuTimeSampleType)) {
    // Its setting can be a rate. A sample's own period includes the ticks that were missed.
    event.interval = last_period(kCpuTimeSampleType);
    if (event.interval == 0) event.interval = nanoseconds(least_cpu_time_period_);
  } else if (metric == Metric::kCpu) {
    event.interval = last_period(kExecutionSampleType);
  }
  return event;
}

bool Description::has_events(std::string_view type) const {
  return std::ranges::any_of(event_types(), [&](const auto& events) { return events.type->name == type; });
}

bool Description::was_enabled(Metric metric) const {
  const auto enabled = [&](std::string_view type) { return enabled_.contains(chunk_.id_of(type)); };
  if (metric == Metric::kAlloc && enabled(kAllocationSampleType)) return true;
  if (metric == Metric::kCpu && enabled(kCpuTimeSampleType)) return true;
  if (metric == Metric::kCpu && recorder_ == Recorder::kJdk)
    return enabled(kExecutionSampleType) && periods_.contains(chunk_.id_of(kExecutionSampleType));
  if (metric == (counted_event().empty() ? Metric::kCpu : Metric::kCounter))
    return enabled(kExecutionSampleType) && setting("event") != "wall";
  if (metric == Metric::kWall) return setting("event") == "wall" || !setting("wall").empty();
  return (metric == Metric::kAlloc || metric == Metric::kLock) &&
         enabled(traits_of(first_event_of(metric)).jfr_name);
}

// Before release 2.10, its CPU samples too are runnable.
bool Description::is_wall(std::string_view state) const {
  return state == "STATE_SLEEPING" || (state == "STATE_RUNNABLE" && was_enabled(Metric::kWall));
}

uint64_t Description::period_at(uint64_t type_id, uint64_t ticks) const {
  const auto periods = periods_.find(type_id);
  if (periods == periods_.end()) return 0;
  const auto later = periods->second.upper_bound(ticks);
  return (later == periods->second.begin() ? later : std::prev(later))->second;
}

uint64_t Description::nanoseconds(uint64_t ticks) const {
  if (header_.ticks_per_second == kTicksPerSecond) return ticks;
  const __int128_t scaled = static_cast<__int128_t>(static_cast<int64_t>(ticks)) * kTicksPerSecond;
  return static_cast<uint64_t>(scaled / std::max<uint64_t>(header_.ticks_per_second, 1));
}

std::string_view Description::setting(const std::string& name) const {
  const auto found = settings_.find(name);
  return found == settings_.end() ? std::string_view() : found->second;
}

uint64_t Description::interval_set_by(const std::string& name, uint64_t otherwise) const {
  const uint64_t interval = parse_interval(setting(name));
  return interval != 0 ? interval : otherwise;
}

}  // namespace belay::profile::jfr
