#include "agent/profile/readers/jfr/samples.h"

#include <algorithm>
#include <cmath>

#include "agent/profile/readers/jfr/jvm_events.h"

#include "agent/plumbing/formatted.h"
#include "agent/profile/encoding/jfr_process.h"

namespace belay::profile::jfr {
namespace {

using record::Event;
using Holds = JfrField::Holds;

constexpr uint64_t kSyncedSlack = 1'000'000'000;  // The two recorders read the wall clock at different times.
constexpr size_t kMostLabelBytes = 4096;
constexpr uint64_t kMostInOneEvent = (uint64_t{1} << 40) - 1;  // So that no sum of counts overflows.

// The types that only the JDK writes. The schema has the rest.
constexpr auto kJdkTypes = std::to_array<SampleType>({
    {kCpuTimeSampleType, Event::kCpu, "samplingPeriod", true},
    {kNativeMethodSampleType, Event::kWall, ""},
    {"jdk.ObjectAllocationOutsideTLAB", Event::kAlloc, "allocationSize"},
    {kAllocationSampleType, Event::kAlloc, "weight", true},
});

// The bytes that one sampled object stands for: its size over its chance of being sampled.
uint64_t unbiased_bytes(uint64_t size, uint64_t interval) {
  if (size == 0 || interval == 0) return size;
  const auto bytes = static_cast<double>(size);
  return static_cast<uint64_t>(std::min(bytes / -std::expm1(-bytes / static_cast<double>(interval)), 1e18));
}

}  // namespace

ChunkReader::ChunkReader(Profile& profile, const ChunkHeader& header, const Chunk& chunk, FileState& file)
    : profile_(profile),
      header_(header),
      chunk_(chunk),
      file_(file),
      about_(header, chunk, profile.quality()),
      constants_(profile) {}

ChunkReader::Layout::Layout(const SampleType& sample_type, const Type& type)
    : SampleType(sample_type),
      start_time(type.place_of("startTime")),
      weight(type.place_of(weight_field)),
      state(type.place_of("state")),
      event_thread(type.place_of("eventThread")),
      has_trace_ids(type.place_of("spanId") < type.fields.size()),
      is_outline(name == kLiveOutlineType || name == kLeakOutlineType) {
  for (size_t holds = 0; holds < holding.size(); ++holds)
    holding[holds] = type.place_of(traits_of(event).jfr_field(static_cast<Holds>(holds)));
}

void ChunkReader::read() {
  const Info& info = about_.info();
  // With jfrsync the session's own chunks give its period, and already have the JVM's events.
  if (about_.recorder() != Recorder::kJdk || header_.start_wall_ns >= file_.synced_until ||
      (info.pid != 0 && info.pid != file_.pid)) {
    profile_.info().merge(info);
    file_.wall_ns = header_.start_wall_ns + header_.duration_ns;
    file_.pid = info.pid;
    file_.synced_until = about_.beside_jdk() ? file_.wall_ns + kSyncedSlack : 0;
    read_jvm_events(header_, chunk_, about_, profile_);
  }
  file_.crashed = file_.crashed || about_.crashed();
  if (about_.has_events(kAllocationSampleType)) file_.first_allocations.survey(chunk_, info.pid);
  std::set<uint64_t> known;
  const std::map<uint64_t, SampleType> wanted = wanted_types(known);
  if (about_.recorder() == Recorder::kAsyncProfiler) known.insert(chunk_.id_of(kFreeType));
  chunk_.for_each_event([&](const Type& type) { return reader_of(type, wanted); });
  if (last_wall_) add(*last_wall_);
  file_.blocks.after_chunk(info);
  file_.inventory.add(about_, known);
}

Chunk::Visitor ChunkReader::reader_of(const Type& type, const std::map<uint64_t, SampleType>& wanted) {
  if (type.name == "belay.Label" || type.name == "belay.Context" || type.name == kSeveralType)
    return [this](const Value& event) { context_.push_back(event); };
  const bool frees = about_.recorder() == Recorder::kAsyncProfiler && type.name == kFreeType;
  const auto found = wanted.find(type.id);
  const auto layout = found == wanted.end() ? std::nullopt : std::optional(Layout(found->second, type));
  return [this, frees, layout](const Value& event) {
    if (frees) file_.blocks.freed(event["startTime"].number(), event["address"].number());
    if (layout) read_sample(event, *layout);
    context_.clear();
  };
}

std::map<uint64_t, SampleType> ChunkReader::wanted_types(std::set<uint64_t>& known) const {
  std::map<uint64_t, SampleType> wanted;
  const auto want = [&](const SampleType& type) {
    if (type.preferred && about_.has_events(type.name))
      std::erase_if(wanted, [&](const auto& other) { return other.second.event == type.event; });
    wanted[*known.insert(chunk_.id_of(type.name)).first] = type;
  };
  for (const Event event : kEveryEvent)
    want({traits_of(event).jfr_name, event, traits_of(event).jfr_field(Holds::kWeight)});
  want({kLiveOutlineType, Event::kLive, "weight"});
  want({kLeakOutlineType, Event::kUnfreed, "weight"});
  for (const SampleType& type : kJdkTypes) want(type);
  return wanted;
}

// From the sample's own fields, and from the events just before it that have its time.
void ChunkReader::read_context(const Value& event, const Layout& type, Sample& sample) {
  const auto read_ids = [&](const Value& from) {
    if (!from["spanId"]) return;
    for (const auto& [name, id] : kTraceFields) sample.trace.*id = from[name].number();
  };
  if (type.has_trace_ids) read_ids(event);
  if (context_.empty()) return;
  const MetricTraits& traits = traits_of(metric_of(sample.event));
  std::string labels;
  for (const Value& part : context_) {
    if (part["startTime"].number() != fields_[type.start_time].number()) continue;
    read_ids(part);
    if (part["strand"]) sample.strand = part["strand"].number();
    if (part.type().name == kSeveralType &&
        (traits.lasts || traits.is_timer() || sample.event == Event::kTrace ||
         sample.event == Event::kCounter)) {
      sample.count = std::max<uint64_t>(part["samples"].number() & kMostInOneEvent, 1);
      sample.weight = part["weight"].number();
      sample.detail = part["timeSpan"].number();
    }
    if (part["key"] && labels.size() < kMostLabelBytes)
      labels += part["key"].text() + '\0' + part["value"].text() + '\0';
  }
  sample.labels = profile_.intern(labels);
}

ChunkReader::State ChunkReader::state_of(const Value& state) {
  using enum record::ThreadState;
  if (!state) return {false, kUnspecified};
  std::optional<State>& known = states_[state.constant()];
  if (!known || state.constant() == nullptr) {
    const std::string name = state.text();
    const bool stated = !name.empty() && name != "STATE_DEFAULT";
    known = {about_.is_wall(name), !stated ? kUnspecified : name == "STATE_SLEEPING" ? kSleeping : kRunnable};
  }
  return *known;
}

void ChunkReader::read_sample(const Value& event, const Layout& type) {
  fields_.split(event);
  const auto field = [&](Holds holds) { return fields_[type.holding[static_cast<size_t>(holds)]]; };
  Sample sample{.event = type.event,
                .count = std::max<uint64_t>(field(Holds::kCount).number() & INT32_MAX, 1)};
  if (about_.recorder() != Recorder::kJdk) {
    const State state = state_of(fields_[type.state]);
    if (sample.event == Event::kCpu && state.is_wall) sample.event = Event::kWall;
    if (sample.event == Event::kWall) sample.state = state.of_wall;
  }
  const bool counts =
      !counted_event_.empty() && sample.event == Event::kCpu && type.name == kExecutionSampleType;
  if (counts) sample.event = Event::kCounter;
  sample.detail = field(Holds::kSize).number();
  sample.weight = counts ? about_.event_of(Metric::kCounter).interval : weight_of(event, type, sample);
  Value thread = field(Holds::kThread);
  if (!thread) thread = fields_[type.event_thread];
  std::optional<StackId> stack = constants_.stack_of(
      field(Holds::kStack), sample.event != Event::kAlloc || about_.caller_types(), thread.key());
  // The JDK leaves some stacks out of chunks that are whole. The samples are good, and count in its own
  // tools.
  if (!stack && about_.recorder() != Recorder::kBelay && chunk_.size() == header_.size &&
      chunk_.damaged_bytes() == 0) {
    stack = constants_.unknown_stack();
    file_.stackless += sample.count;
  }
  if (!stack) {
    file_.skipped += sample.count;
    return;
  }
  const uint64_t ticks = fields_[type.start_time].number();
  const uint64_t wall = header_.start_wall_ns + about_.nanoseconds(ticks - header_.start_ticks);
  // The JDK's stack ends with the traced method's caller.
  sample.stack = sample.event == Event::kTrace && about_.recorder() == Recorder::kJdk
                     ? constants_.with_callee(*stack, field(Holds::kMethod))
                     : *stack;
  sample.thread = constants_.thread_of(thread);
  const Value text = field(Holds::kText);
  sample.class_name = text ? profile_.intern(text.text()) : constants_.class_of(field(Holds::kClass));
  if (counts) sample.class_name = profile_.intern(counted_event_);
  sample.time = profile_.info().sample_time_at(wall);
  read_context(event, type, sample);
  if (const std::string values = sample.event == Event::kProcess ? process_values_of(event) : "";
      !values.empty()) {
    sample.labels = profile_.intern(values);
    sample.class_name = profile_.intern(formatted("{} ({})", event["name"].text(), event["pid"].number()));
  }
  if (std::exchange(last_thread_, sample.thread) != sample.thread)
    file_.threads.insert(profile_.threads()[sample.thread].os_id);
  if (type.is_outline) return add_to_outline(sample, event["samples"].number());
  if (sample.event == Event::kMalloc && about_.recorder() == Recorder::kAsyncProfiler)
    file_.blocks.allocated(ticks, field(Holds::kBlock).number(), sample);
  if (sample.event == Event::kWall) return add_wall(sample);
  add(sample);
}

void ChunkReader::add_to_outline(Sample sample, uint64_t count) {
  FileState::Outline& outline = file_.outlines[metric_of(sample.event)];
  if (std::exchange(outline.time, sample.time) != sample.time) outline.samples.clear();
  sample.count = std::max<uint64_t>(count & INT32_MAX, 1);
  if (sample.weight != 0) outline.samples.push_back(sample);
}

// Belay writes the first sample of some batches after the others: see Encoder::end_wall_events.
void ChunkReader::add_wall(Sample sample) {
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

void ChunkReader::add(const Sample& sample) {
  if (const Metric metric = metric_of(sample.event); traits_of(metric).snapshot) {
    snapshots_[metric].push_back(sample);
  } else {
    profile_.add(sample);
  }
}

uint64_t ChunkReader::weight_of(const Value& event, const Layout& type, const Sample& sample) {
  const Metric metric = metric_of(sample.event);
  const uint64_t interval = about_.event_of(metric).interval;
  const uint64_t stated = fields_[type.weight].number();
  if (type.name == kAllocationSampleType) return file_.first_allocations.weight_of(event);
  // async-profiler gives the size of the block that completed an interval.
  if (metric == Metric::kNativeMem && about_.recorder() == Recorder::kAsyncProfiler)
    return std::max(stated, interval);
  if (traits_of(metric).unit != "ns") {
    if (type.weight_field.empty()) return unbiased_bytes(sample.detail, interval);
    return stated != 0 ? stated : sample.detail;
  }
  if (!type.weight_field.empty()) return about_.nanoseconds(stated);
  if (about_.recorder() == Recorder::kJdk)
    return about_.period_at(event.type().id, fields_[type.start_time].number());
  return interval * sample.count;
}

}  // namespace belay::profile::jfr
