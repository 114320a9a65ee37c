// Samples from JFR recordings: Belay's, async-profiler's and the JDK's.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <set>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/profile/readers/jfr_constants.h"
#include "agent/profile/readers/readers.h"

namespace belay::profile {
namespace {

using jfr::Value;
using record::Event;
using Holds = JfrField::Holds;

constexpr size_t kMostLabelBytes = 4096;
constexpr uint64_t kMostInOneEvent = (uint64_t{1} << 40) - 1;  // So that no sum of counts overflows.

struct SampleType {
  std::string_view name;
  Event event;
  std::string_view weight_field;
  // The JDK can record the same thing in two ways at once. Where it does, only this type is read.
  bool preferred = false;
};

// The types that only the JDK writes. The schema has the rest.
constexpr auto kJdkTypes = std::to_array<SampleType>({
    {"jdk.CPUTimeSample", Event::kCpu, "samplingPeriod", true},
    {"jdk.ObjectAllocationOutsideTLAB", Event::kAlloc, "allocationSize"},
    {"jdk.ObjectAllocationSample", Event::kAlloc, "weight", true},
});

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

// The bytes that one sampled object stands for: its size over its chance of being sampled.
uint64_t unbiased_bytes(uint64_t size, uint64_t interval) {
  if (size == 0 || interval == 0) return size;
  const auto bytes = static_cast<double>(size);
  return static_cast<uint64_t>(std::min(bytes / -std::expm1(-bytes / static_cast<double>(interval)), 1e18));
}

// What a recording that was never closed has to tell of its end.
struct LastState {
  uint64_t wall_ns = 0;
  uint32_t pid = 0;
  bool crashed = false;
  std::set<uint32_t> threads;
  uint64_t outlined_at = 0;  // A sample's time; zero if there is no outline.
  std::vector<Sample> outline;
};

class ChunkReader {
 public:
  ChunkReader(Profile& profile, const jfr::ChunkHeader& header, const jfr::Chunk& chunk, LastState& last)
      : profile_(profile), header_(header), chunk_(chunk), constants_(profile), last_(last) {}

  // Returns how many samples were skipped for lack of their stacks.
  uint64_t read() {
    info_ = {.start_wall_ns = header_.start_wall_ns, .duration_ns = header_.duration_ns};
    chunk_.for_each_event([&](const Value& event) { read_description(event); });
    info_.take_makeup(settings_[std::string(jfr::kMakeupSetting)]);
    profile_.info().merge(info_);
    last_.wall_ns = header_.start_wall_ns + header_.duration_ns;
    last_.pid = info_.pid;
    const std::map<uint64_t, SampleType> wanted = wanted_types();
    std::vector<Value> context;
    chunk_.for_each_event([&](const Value& event) {
      const std::string_view name = event.type().name;
      if (name == "belay.Label" || name == "belay.Context" || name == jfr::kSeveralType)
        return context.push_back(event);
      const auto type = wanted.find(event.type().id);
      if (type != wanted.end()) read_sample(event, type->second, context);
      context.clear();
    });
    if (last_wall_) add(*last_wall_);
    std::ranges::sort(info_.events, {}, &EventInfo::metric);  // Belay's own are in the profile already.
    profile_.info().merge({.events = info_.events});
    return skipped_;
  }

  Snapshot take_snapshot(Metric metric) { return {metric, info_, std::move(snapshots_[metric])}; }

 private:
  // By id.
  std::map<uint64_t, SampleType> wanted_types() const {
    std::map<uint64_t, SampleType> wanted;
    for (const Event event : kEveryEvent) {
      const EventTraits& traits = traits_of(event);
      wanted[chunk_.id_of(traits.jfr_name)] = {traits.jfr_name, event, traits.jfr_field(Holds::kWeight)};
    }
    wanted[chunk_.id_of(jfr::kLiveOutlineType)] = {jfr::kLiveOutlineType, Event::kLive, "weight"};
    for (const SampleType& type : kJdkTypes) {
      const uint64_t id = chunk_.id_of(type.name);
      if (type.preferred && present_.contains(id))
        std::erase_if(wanted, [&](const auto& other) { return other.second.event == type.event; });
      wanted[id] = type;
    }
    return wanted;
  }

  void read_description(const Value& event) {
    present_.insert(event.type().id);
    const std::string_view type = event.type().name;
    Quality& quality = profile_.quality();
    if (type == "jdk.ActiveSetting") {
      const std::string name = event["name"].text();
      if (name == jfr::kCallerTypesSetting) caller_types_ = event["value"].text() != "false";
      if (name != "period" || event["id"].number() == execution_sample_id_)
        settings_[name] = event["value"].text();
    } else if (type == "jdk.JVMInformation") {
      info_.pid = static_cast<uint32_t>(event["pid"].number());
      const std::string version = event["jvmVersion"].text();
      info_.jvm = version.substr(0, version.find(" for "));
    } else if (type == "belay.Recording") {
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
      for_each_counter(quality, [&](std::string_view candidate, uint64_t& counter) {
        if (candidate == name && &counter != &quality.recorded) counter += event["increase"].number();
      });
    } else if (type == "belay.Note" && event["fault"].number() != 0) {
      quality.fault = event["text"].text();
    } else if (type == "belay.Note") {
      quality.note(event["text"].text());
      last_.crashed = last_.crashed || event["text"].text() == kCrashNote;
    }
  }

  // Belay's recordings describe their events. For the others it is pieced together from their settings.
  uint64_t interval_of(Metric metric) {
    if (const EventInfo* known = info_.find(metric)) return known->interval;
    EventInfo event{.metric = metric};
    const auto setting = [&](const char* name, uint64_t otherwise) {
      const uint64_t interval = parse_interval(settings_[name]);
      return interval != 0 || !from_profiler_ ? interval : otherwise;
    };
    const std::string& counted_event = settings_["event"];
    const bool timer =
        counted_event.empty() || counted_event.starts_with("cpu") || counted_event.ends_with("timer");
    if (metric == Metric::kCpu) {
      event.engine = from_profiler_ ? settings_["engine"] : "JDK Flight Recorder";
      if (timer) event.interval = setting(from_profiler_ ? "interval" : "period", 10'000'000);
      if (!timer)
        profile_.quality().note(formatted("The samples shown as cpu count the event {}.", counted_event));
    } else if (metric == Metric::kWall) {
      event.interval =
          setting("wall", counted_event == "wall" ? setting("interval", 50'000'000) : 50'000'000);
    }
    info_.events.push_back(event);
    return event.interval;
  }

  uint64_t nanoseconds(uint64_t ticks) const {
    const __int128_t scaled = static_cast<__int128_t>(static_cast<int64_t>(ticks)) * jfr::kTicksPerSecond;
    return static_cast<uint64_t>(scaled / std::max<uint64_t>(header_.ticks_per_second, 1));
  }

  // From the sample's own fields, and from the events just before it that have its time.
  void read_context(const Value& event, const std::vector<Value>& context, Sample& sample) {
    const auto read_ids = [&](const Value& from) {
      if (!from["spanId"]) return;
      for (const auto& [name, id] : kTraceFields) sample.trace.*id = from[name].number();
    };
    read_ids(event);
    std::string labels;
    for (const Value& part : context) {
      if (part["startTime"].number() != event["startTime"].number()) continue;
      read_ids(part);
      if (part["strand"]) sample.strand = part["strand"].number();
      if (part.type().name == jfr::kSeveralType && traits_of(metric_of(sample.event)).lasts) {
        sample.count = std::max<uint64_t>(part["samples"].number() & kMostInOneEvent, 1);
        sample.weight = part["weight"].number();
        sample.detail = part["timeSpan"].number();
      }
      if (part["key"] && labels.size() < kMostLabelBytes)
        labels += part["key"].text() + '\0' + part["value"].text() + '\0';
    }
    sample.labels = profile_.intern(labels);
  }

  void read_sample(const Value& event, const SampleType& type, const std::vector<Value>& context) {
    const auto field = [&](Holds holds) { return event[traits_of(type.event).jfr_field(holds)]; };
    Sample sample{.event = type.event,
                  .count = std::max<uint64_t>(field(Holds::kCount).number() & INT32_MAX, 1)};
    const std::optional<StackId> stack =
        constants_.stack_of(field(Holds::kStack), sample.event != Event::kAlloc || caller_types_);
    if (!stack) {
      skipped_ += sample.count;
      return;
    }
    // async-profiler writes unbatched wall samples as execution samples that have a state.
    const std::string state = event["state"].text();
    if (from_profiler_ && !state.empty() && state != "STATE_DEFAULT") {
      if (sample.event == Event::kCpu) sample.event = Event::kWall;
      sample.state =
          state == "STATE_SLEEPING" ? record::ThreadState::kSleeping : record::ThreadState::kRunnable;
    }
    const Value thread = field(Holds::kThread);
    const uint64_t wall =
        header_.start_wall_ns + nanoseconds(event["startTime"].number() - header_.start_ticks);
    sample.stack = *stack;
    sample.thread = constants_.thread_of(thread ? thread : event["eventThread"]);
    const Value text = field(Holds::kText);
    sample.class_name = text ? profile_.intern(text.text()) : constants_.class_of(field(Holds::kClass));
    sample.time = profile_.info().sample_time_at(wall);
    sample.detail = field(Holds::kSize).number();
    sample.weight = weight_of(event, type, sample);
    read_context(event, context, sample);
    last_.threads.insert(profile_.threads()[sample.thread].os_id);
    if (type.name == jfr::kLiveOutlineType) return add_to_outline(sample, event["samples"].number());
    if (sample.event == Event::kWall) return add_wall(sample);
    add(sample);
  }

  void add_to_outline(Sample sample, uint64_t count) {
    if (std::exchange(last_.outlined_at, sample.time) != sample.time) last_.outline.clear();
    sample.count = std::max<uint64_t>(count & INT32_MAX, 1);
    if (sample.weight != 0) last_.outline.push_back(sample);
  }

  // Belay writes the first sample of some batches after the others: see Encoder::end_wall_events.
  void add_wall(Sample sample) {
    if (last_wall_ && sample.count == 1) {
      Sample rest = sample;
      rest.time += sample.weight;
      rest.count = last_wall_->count;
      rest.weight = last_wall_->weight;
      if (rest == *last_wall_) {
        sample.count += rest.count;
        sample.weight += rest.weight;
        last_wall_.reset();
        return add(sample);
      }
    }
    if (last_wall_) add(*last_wall_);
    last_wall_ = sample;
  }

  void add(const Sample& sample) {
    if (const Metric metric = metric_of(sample.event); traits_of(metric).snapshot) {
      snapshots_[metric].push_back(sample);
    } else {
      profile_.add(sample);
    }
  }

  uint64_t weight_of(const Value& event, const SampleType& type, const Sample& sample) {
    const Metric metric = metric_of(sample.event);
    const uint64_t interval = interval_of(metric);
    const uint64_t stated = event[type.weight_field].number();
    if (traits_of(metric).unit == "ns")
      return type.weight_field.empty() ? interval * sample.count : nanoseconds(stated);
    if (type.weight_field.empty()) return unbiased_bytes(sample.detail, interval);
    return stated != 0 ? stated : sample.detail;
  }

  Profile& profile_;
  const jfr::ChunkHeader& header_;
  const jfr::Chunk& chunk_;
  // Belay or async-profiler, and not the JDK.
  const bool from_profiler_ = chunk_.id_of("profiler.LiveObject") != 0;
  const uint64_t execution_sample_id_ = chunk_.id_of("jdk.ExecutionSample");
  jfr::Constants constants_;
  LastState& last_;
  Info info_;
  std::map<std::string, std::string> settings_;
  std::set<uint64_t> present_;  // Types that have events.
  std::map<Metric, std::vector<Sample>> snapshots_;
  std::optional<Sample> last_wall_;  // Not yet added.
  bool caller_types_ = true;
  uint64_t skipped_ = 0;
};

// A snapshot comes in the last chunk of a recording, as it is closed. A file can hold several recordings.
class SnapshotReader {
 public:
  SnapshotReader(Profile& profile, Metric metric) : profile_(profile), metric_(metric) {}

  void after_chunk(ChunkReader& chunk, bool closed) {
    Snapshot of_chunk = chunk.take_snapshot(metric_);
    Info& info = of_chunk.recording;
    if (info.find(metric_) == nullptr) return;
    if (awaits_samples() && so_far_.pid == info.pid) info.merge(so_far_);
    closed_ = closed;
    so_far_ = of_chunk.samples.empty() ? info : Info();
    if (!awaits_samples()) profile_.add_snapshot(std::move(of_chunk));
  }

  void after_file(LastState& last) {
    if (!awaits_samples()) return;
    if (!closed_ && last.outlined_at != 0)
      return profile_.add_snapshot({metric_, so_far_, std::move(last.outline)});
    // One of no process replaces no other, now or in a later merge.
    profile_.add_snapshot({metric_, closed_ ? so_far_ : Info()});
    if (closed_) return;
    profile_.quality().note(
        formatted("A recording that was never closed does not say {}.", traits_of(metric_).snapshot_tells));
  }

 private:
  bool awaits_samples() const { return !so_far_.events.empty(); }

  Profile& profile_;
  Metric metric_;
  Info so_far_;  // Of the chunks since the last that had such samples.
  bool closed_ = false;
};

// As jfr::GrowingFile leaves a chunk that is still open.
bool ends_in_spare_room(std::string_view chunk) {
  constexpr size_t kZeros = 128;
  return chunk.ends_with(std::string(kZeros, '\0'));
}

// Returns the number of bytes skipped.
uint64_t skip_to_next_chunk(StreamReader& input) {
  constexpr size_t kWindow = size_t{1} << 20;
  const uint64_t start = input.position();
  for (std::string_view ahead; !(ahead = input.peek(kWindow)).empty() && !jfr::parse_header(ahead);) {
    const size_t unmatched = ahead.size() < kWindow ? ahead.size() : kWindow - jfr::kMagic.size();
    input.skip(std::min(ahead.find(jfr::kMagic, 1), unmatched));
  }
  return input.position() - start;
}

}  // namespace

Result<Notes> read_jfr(Profile& profile, StreamReader& input, bool being_written) {
  if (input.peek(jfr::kHeaderBytes).size() < jfr::kHeaderBytes) return Error{"it ends within the JFR header"};
  uint64_t damaged_bytes = skip_to_next_chunk(input);
  uint64_t skipped_samples = 0;
  bool readable = false;
  bool cut_short = false;
  bool left_open = false;
  LastState last;
  std::vector<SnapshotReader> snapshots;
  for (const Metric metric : kEveryMetric) {
    if (traits_of(metric).snapshot) snapshots.emplace_back(profile, metric);
  }
  while (const std::optional<jfr::ChunkHeader> header = jfr::parse_header(input.peek(jfr::kHeaderBytes))) {
    // The JDK leaves the size of an unfinished chunk at that of its header.
    const uint64_t size = header->size > jfr::kHeaderBytes ? header->size : UINT64_MAX;
    const std::string_view bytes = input.peek(std::min(size, kLargestChunkRead + 1));
    if (bytes.size() > kLargestChunkRead) {
      return Error{"a chunk is larger than the limit of " + readable_size(kLargestChunkRead)};
    }
    const jfr::Chunk chunk(*header, bytes);
    if (chunk.id_of("long") != 0 && chunk.id_of(jfr::kSpareRoomType) == 0) {
      readable = true;
      ChunkReader reader(profile, *header, chunk, last);
      skipped_samples += reader.read();
      for (SnapshotReader& snapshot : snapshots)
        snapshot.after_chunk(reader, chunk.size() == size && !ends_in_spare_room(bytes));
    }
    left_open = chunk.size() == size && ends_in_spare_room(bytes) && last.pid != 0;
    cut_short |= chunk.size() < size;
    damaged_bytes += chunk.damaged_bytes();
    input.skip(chunk.size());
    damaged_bytes += skip_to_next_chunk(input);
  }
  for (SnapshotReader& snapshot : snapshots) snapshot.after_file(last);
  if (left_open && !being_written) {
    profile.info().merge({.ending = Ending{last.crashed ? Ending::Cause::kCrashed : Ending::Cause::kDied,
                                           last.wall_ns,
                                           last.pid,
                                           {last.threads.begin(), last.threads.end()}}});
  }
  if (!readable)
    return Error{"no chunk of JFR version 1 or 2 has its metadata, without which nothing can be decoded"};

  Notes notes;
  if (cut_short) notes.emplace_back("a chunk is unfinished or cut short; read what is whole");
  if (damaged_bytes > 0)
    notes.push_back(formatted("skipped {} that could not be decoded", counted(damaged_bytes, "byte")));
  if (skipped_samples > 0)
    notes.push_back(formatted("skipped {} whose stacks are missing", counted(skipped_samples, "sample")));
  profile.quality().lose(record::Loss::kUnrecovered, skipped_samples);
  return notes;
}

}  // namespace belay::profile
