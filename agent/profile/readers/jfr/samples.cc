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
  const bool pairs_blocks = about_.recorder() == Recorder::kAsyncProfiler;
  if (pairs_blocks) known.insert(chunk_.id_of(kFreeType));
  std::vector<Value> context;
  chunk_.for_each_event([&](const Value& event) {
    const std::string_view name = event.type().name;
    if (name == "belay.Label" || name == "belay.Context" || name == kSeveralType)
      return context.push_back(event);
    if (pairs_blocks && name == kFreeType)
      file_.blocks.freed(event["startTime"].number(), event["address"].number());
    const auto type = wanted.find(event.type().id);
    if (type != wanted.end()) read_sample(event, type->second, context);
    context.clear();
  });
  if (last_wall_) add(*last_wall_);
  file_.blocks.after_chunk(info);
  file_.inventory.add(about_, known);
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
void ChunkReader::read_context(const Value& event, const std::vector<Value>& context, Sample& sample) {
  const auto read_ids = [&](const Value& from) {
    if (!from["spanId"]) return;
    for (const auto& [name, id] : kTraceFields) sample.trace.*id = from[name].number();
  };
  read_ids(event);
  const MetricTraits& traits = traits_of(metric_of(sample.event));
  std::string labels;
  for (const Value& part : context) {
    if (part["startTime"].number() != event["startTime"].number()) continue;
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

void ChunkReader::read_sample(const Value& event, const SampleType& type, const std::vector<Value>& context) {
  const auto field = [&](Holds holds) { return event[traits_of(type.event).jfr_field(holds)]; };
  Sample sample{.event = type.event,
                .count = std::max<uint64_t>(field(Holds::kCount).number() & INT32_MAX, 1)};
  if (about_.recorder() != Recorder::kJdk) {
    const std::string state = event["state"].text();
    if (sample.event == Event::kCpu && about_.is_wall(state)) sample.event = Event::kWall;
    if (sample.event == Event::kWall && !state.empty() && state != "STATE_DEFAULT")
      sample.state =
          state == "STATE_SLEEPING" ? record::ThreadState::kSleeping : record::ThreadState::kRunnable;
  }
  const bool counts =
      type.name == kExecutionSampleType && sample.event == Event::kCpu && !about_.counted_event().empty();
  if (counts) sample.event = Event::kCounter;
  sample.detail = field(Holds::kSize).number();
  sample.weight = counts ? about_.event_of(Metric::kCounter).interval : weight_of(event, type, sample);
  std::optional<StackId> stack =
      constants_.stack_of(field(Holds::kStack), sample.event != Event::kAlloc || about_.caller_types());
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
  const Value thread = field(Holds::kThread);
  const uint64_t wall =
      header_.start_wall_ns + about_.nanoseconds(event["startTime"].number() - header_.start_ticks);
  // The JDK's stack ends with the traced method's caller.
  sample.stack = sample.event == Event::kTrace && about_.recorder() == Recorder::kJdk
                     ? constants_.with_callee(*stack, field(Holds::kMethod))
                     : *stack;
  sample.thread = constants_.thread_of(thread ? thread : event["eventThread"]);
  const Value text = field(Holds::kText);
  sample.class_name = text ? profile_.intern(text.text()) : constants_.class_of(field(Holds::kClass));
  if (counts) sample.class_name = profile_.intern(about_.counted_event());
  sample.time = profile_.info().sample_time_at(wall);
  read_context(event, context, sample);
  if (const std::string values = sample.event == Event::kProcess ? process_values_of(event) : "";
      !values.empty()) {
    sample.labels = profile_.intern(values);
    sample.class_name = profile_.intern(formatted("{} ({})", event["name"].text(), event["pid"].number()));
  }
  file_.threads.insert(profile_.threads()[sample.thread].os_id);
  if (type.name == kLiveOutlineType || type.name == kLeakOutlineType)
    return add_to_outline(sample, event["samples"].number());
  if (sample.event == Event::kMalloc && about_.recorder() == Recorder::kAsyncProfiler)
    file_.blocks.allocated(event["startTime"].number(), field(Holds::kBlock).number(), sample);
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

uint64_t ChunkReader::weight_of(const Value& event, const SampleType& type, const Sample& sample) {
  const Metric metric = metric_of(sample.event);
  const uint64_t interval = about_.event_of(metric).interval;
  const uint64_t stated = event[type.weight_field].number();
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
    return about_.period_at(event.type().id, event["startTime"].number());
  return interval * sample.count;
}

}  // namespace belay::profile::jfr
