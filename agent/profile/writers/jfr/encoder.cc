#include "agent/profile/writers/jfr/encoder.h"

#include <algorithm>

#include "agent/profile/encoding/jfr_process.h"
#include "agent/profile/writers/jfr/fields.h"

namespace belay::profile::jfr {
namespace {

using record::Event;
using Holds = JfrField::Holds;

constexpr size_t kBatchBytes = size_t{32} << 10;
constexpr uint32_t kMostSites = 1500;
constexpr uint64_t kAbsent = uint64_t{1} << 63;  // Java's Long.MIN_VALUE.

std::string with_ids_beside_jdk(std::string_view events) {
  std::string out;
  for (ByteCursor in(events); in.remaining() > 0;) {
    const size_t before = in.remaining();
    const uint64_t size = in.varint();
    const auto type = static_cast<TypeId>(in.varint());
    const std::string_view values = in.take(size - (before - in.remaining()));
    out.append(event_head(type, values.size(), kIdsBesideJdk)).append(values);
  }
  return out;
}

}  // namespace

bool is_one_event(const Profile& profile, const Sample& sample) {
  if (sample.event == Event::kTrace) return sample.count > 1;  // It can stand for millions of calls.
  const bool is_unmounted = profile.threads()[sample.thread].os_id == record::kUnmountedThreads;
  if (sample.span() == 0 || (sample.event != Event::kSpan && !is_unmounted)) return false;
  return sample.detail != 0 || sample.count > samples_per_event(sample.event);
}

const EventInfo* counter_in_place_of_cpu(const Profile& profile) {
  const EventInfo* counter = profile.info().find(Metric::kCounter);
  const bool has_cpu =
      profile.info().find(Metric::kCpu) != nullptr || profile.totals(Metric::kCpu).count != 0;
  return has_cpu || counter == nullptr || counter->engine.empty() ? nullptr : counter;
}

void Encoder::add_setting(uint64_t ticks, Event event, std::string_view name, std::string_view value) {
  const uint64_t id = static_cast<uint64_t>(type_of(event)) + (settings_.beside_jdk ? kIdsBesideJdk : 0);
  put_event(events_, TypeId::kActiveSetting, fields(ticks, id, name, value));
}

void Encoder::describe_recording(uint64_t ticks) {
  const Info& info = profile_.info();
  put_event(events_, TypeId::kRecording, fields(ticks, info.pid, info.jvm, info.service, info.profiler));
  add_setting(ticks, Event::kCpu, "clock", "monotonic");
  if (settings_.beside_jdk) add_setting(ticks, Event::kCpu, kBesideJdkSetting, "true");
  if (settings_.compact) add_setting(ticks, Event::kAlloc, kCallerTypesSetting, "false");
  if (const std::string makeup = info.makeup(); !makeup.empty())
    add_setting(ticks, Event::kCpu, kMakeupSetting, makeup);
  // Pyroscope takes runnable wall samples for CPU time if this says wall, so cpu wins.
  const EventInfo* main = info.find(info.find(Metric::kCpu) != nullptr ? Metric::kCpu : Metric::kWall);
  main_counter_.reset();
  if (const EventInfo* counter = counter_in_place_of_cpu(profile_)) {
    main_counter_ = *counter;
    add_setting(ticks, Event::kCpu, "event", counter->engine);
    add_setting(ticks, Event::kCpu, "engine", "perf_events");
    add_setting(ticks, Event::kCpu, "interval", std::to_string(counter->interval));
  } else if (main != nullptr) {
    add_setting(ticks, Event::kCpu, "event", traits_of(main->metric).name);
    add_setting(ticks, Event::kCpu, "engine", main->engine);
  }
  events_described_ = 0;
  describe_events(ticks);
}

void Encoder::describe_events(uint64_t ticks) {
  for (const std::vector<EventInfo>& all = profile_.info().events; events_described_ < all.size();) {
    const EventInfo& event = all[events_described_++];
    put_event(events_, TypeId::kEngine,
              fields(ticks, traits_of(event.metric).name, event.engine, event.interval, event.fallback));
    for (const Event kind : kEveryEvent) {
      if (metric_of(kind) == event.metric) add_setting(ticks, kind, "enabled", "true");
      if (kind == first_event_of(event.metric))
        add_setting(ticks, kind, traits_of(event.metric).jfr_interval, std::to_string(event.interval));
    }
  }
}

bool Encoder::is_execution_sample(const Sample& sample) const {
  return sample.event == Event::kCounter && main_counter_ &&
         profile_.strings()[sample.class_name] == main_counter_->engine;
}

void Encoder::add(const Sample& sample, const Drain& drain) {
  if (sample.count == 0) return;
  if (sample.event != Event::kWall) end_wall_events();
  if (sample.event == Event::kAlloc) sum_allocation(sample);
  // Equal events, and a last one that takes what is left.
  Sample part = sample;
  if (is_execution_sample(sample)) part.event = Event::kCpu;
  part.count = is_one_event(profile_, sample) ? sample.count : samples_per_event(part.event);
  part.weight = sample.weight / sample.count * part.count;
  const uint64_t copies = (sample.count - 1) / part.count;
  if (copies > 0) add_copies(encoded(part), copies, drain);
  part.count = sample.count - (copies * part.count);
  part.weight = sample.weight - (copies * part.weight);
  add_event(part);
  if (events_.size() + pools_.pending_stack_bytes() >= kBatchBytes) drain(1);
}

// An empty one has an event too, of no weight. Stacks are as the allocations' were, so most are written
// already.
void Encoder::add_outline(std::span<const Sample> outline, uint64_t ticks) {
  for (const auto& [metric, type] :
       {std::pair(Metric::kLive, TypeId::kLiveOutline), {Metric::kLeak, TypeId::kLeakOutline}}) {
    std::vector<Sample> own;
    for (const Sample& sample : outline) {
      if (metric_of(sample.event) == metric) own.push_back(sample);
    }
    if (own.empty() && profile_.info().find(metric) != nullptr) own.emplace_back();
    for (Sample& sample : own) {
      sample.event = first_event_of(traits_of(metric).interval_from);
      put_event(events_, type,
                fields(ticks, value_of(Holds::kThread, sample), value_of(Holds::kStack, sample),
                       value_of(Holds::kClass, sample), sample.detail, sample.weight, sample.count));
    }
  }
}

void Encoder::add_copies(std::string_view event, uint64_t copies, const Drain& drain) {
  const auto append = [&](uint64_t count) {
    for (uint64_t i = 0; i < count; ++i) events_ += event;
  };
  const uint64_t in_batch = (kBatchBytes / event.size()) + 1;
  if (copies >= in_batch) {
    drain(1);
    append(in_batch);
    drain(copies / in_batch);
  }
  append(copies % in_batch);
}

void Encoder::add_event(const Sample& sample) {
  batch_at_ = events_.size();
  put_sample(events_, sample);
  batch_size_ = events_.size() - batch_at_;
  split_batch_.clear();
  if (sample.event != Event::kWall || sample.count == 1) return;
  Sample first = sample;
  first.count = 1;
  first.weight = sample.weight / sample.count;
  first.detail = 0;
  Sample rest = sample;
  rest.time = ticks_of(sample) + (is_one_event(profile_, sample) ? 0 : first.weight);
  rest.count -= 1;
  rest.weight -= first.weight;
  split_batch_ = encoded(rest) + encoded(first);
}

// Grafana's parser gives the count of the last wall event to each later sample of another kind. So wall
// events end with one that counts a single sample: the first of the last batch. Our reader joins the two
// again.
void Encoder::end_wall_events() {
  if (!split_batch_.empty()) events_.replace(batch_at_, batch_size_, std::exchange(split_batch_, {}));
}

std::string Encoder::take_events() {
  end_wall_events();
  if (settings_.beside_jdk) events_ = with_ids_beside_jdk(events_);
  return std::exchange(events_, {});
}

uint64_t Encoder::ticks_of(const Sample& sample) const {
  return sample.time == 0 ? profile_.info().start_monotonic_ns : sample.time;
}

std::string Encoder::encoded(const Sample& sample) {
  std::string out;
  put_sample(out, sample);
  return out;
}

// The sample's event, after those for what it cannot hold.
void Encoder::put_sample(std::string& out, const Sample& sample) {
  const std::string time = fields(ticks_of(sample));
  std::string ids;
  for (const auto& [name, id] : kTraceFields) put_field(ids, sample.trace.*id);
  std::string& values = values_ = time;
  if (sample.event == Event::kProcess) values += process_field_bytes(profile_.strings()[sample.labels]);
  bool has_ids = false;
  for (const auto& [holds, name] : traits_of(sample.event).jfr_fields) {
    if (!name.empty()) put_field(values, value_of(holds, sample));
    if (holds != Holds::kContext || !settings_.context_fields) continue;
    values += ids;
    has_ids = true;
  }
  // A timer's event has no weight of its own, and merged recordings can differ in their intervals.
  const EventInfo* timer =
      traits_of(metric_of(sample.event)).is_timer() ? profile_.info().find(metric_of(sample.event)) : nullptr;
  if (sample.event == Event::kCpu && main_counter_) timer = &*main_counter_;
  if (is_one_event(profile_, sample) || (timer != nullptr && sample.weight != sample.count * timer->interval))
    put_event(out, TypeId::kSeveral, time + fields(sample.count, sample.weight, sample.detail));
  if (sample.strand != 0 || (sample.trace != TraceIds{} && !has_ids))
    put_event(out, TypeId::kContext, time + ids + fields(sample.strand));
  for (const auto& [key, value] : parse_labels(profile_.strings()[sample.labels]))
    put_event(out, TypeId::kLabel, time + fields(pools_.symbol(key), pools_.symbol(value)));
  put_event(out, type_of(sample.event), values);
}

uint64_t Encoder::value_of(Holds holds, const Sample& sample) {
  using enum Pools::Detail;
  switch (holds) {
    case Holds::kThread:
      return pools_.thread(sample.thread);
    case Holds::kStack:
      if (!settings_.compact) return pools_.stack(sample.stack, kAll);
      return pools_.stack(sample.stack, sample.event == Event::kAlloc ? kNoCallerTypes : kNoBytecodeIndexes);
    case Holds::kClass:
      return sample.class_name == 0 ? 0 : pools_.java_class(sample.class_name);
    case Holds::kMethod:
      return sample.stack == 0
                 ? 0
                 : pools_.method(profile_.frames()[profile_.stacks()[sample.stack].frame].function);
    case Holds::kText:
      return sample.class_name == 0 ? 0 : pools_.string(sample.class_name);
    case Holds::kState:
      return sample.state == record::ThreadState::kSleeping ? 2 : 1;
    case Holds::kWeight:
      return sample.event == Event::kSpan ? sample.weight / sample.count : sample.weight;
    case Holds::kSize:
      return sample.detail;
    case Holds::kCount:
      return sample.count;
    case Holds::kTimeSpan:
      if (is_one_event(profile_, sample))
        return sample.detail - std::min(sample.detail, sample.weight / sample.count);
      return sample.weight - (sample.weight / sample.count);
    case Holds::kTime:
      return ticks_of(sample);
    case Holds::kBlock:
      return blocks_.open(sample, ticks_of(sample));
    default:
      return holds == Holds::kNoTimeout || holds == Holds::kNoDeadline ? kAbsent : 0;
  }
}

void Encoder::sum_allocation(const Sample& sample) {
  // `jfr view` tells methods apart by their class's key, which must therefore not be forgotten.
  pools_.java_class(profile_.function_in(profile_.stacks()[sample.stack].frame).owner);
  allocated_[{pools_.thread(sample.thread), pools_.stack(sample.stack, Pools::Detail::kTopMethod),
              static_cast<uint32_t>(value_of(Holds::kClass, sample))}] += sample.weight;
  bytes_waiting_ += sample.weight;
  last_allocation_ = ticks_of(sample);
  if (allocated_.size() >= kMostSites) add_allocation_sums(true);
}

void Encoder::add_allocation_sums(bool all) {
  if (!all && bytes_waiting_ <= bytes_summed_ / 15) return;
  for (uint32_t i = 1; i < allocated_.size(); ++i) {
    const Site& site = allocated_.key(i);
    put_event(events_, TypeId::kAllocationSum,
              fields(last_allocation_, site.thread, site.top_method, site.object_class, allocated_.value(i)));
  }
  allocated_ = {};
  bytes_summed_ += std::exchange(bytes_waiting_, 0);
}

void Encoder::add_quality(Quality& written, uint64_t ticks) {
  const Quality& now = profile_.quality();
  std::vector<uint64_t> current;
  for_each_counter(now, [&](std::string_view, uint64_t value) { current.push_back(value); });
  auto value = current.begin();
  for_each_counter(written, [&](std::string_view name, uint64_t& last) {
    if (*value > last) put_event(events_, TypeId::kQuality, fields(ticks, name, *value - last));
    last = std::max(last, *value);
    ++value;
  });
  for (const std::string& note : now.notes) {
    if (std::ranges::find(written.notes, note) != written.notes.end()) continue;
    put_event(events_, TypeId::kNote, fields(ticks, note, 0U));
  }
  if (now.fault != written.fault) put_event(events_, TypeId::kNote, fields(ticks, now.fault, 1U));
  written.notes = now.notes;
  written.fault = now.fault;
}

}  // namespace belay::profile::jfr
