#include "agent/profile/writers/jfr/encoder.h"

#include <algorithm>
#include <array>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/varint.h"

namespace belay::profile::jfr {
namespace {

using record::Event;
using Holds = JfrField::Holds;

constexpr size_t kBatchBytes = size_t{256} << 10;
constexpr uint64_t kNativeModifier = 0x100;
constexpr uint64_t kAbsent = uint64_t{1} << 63;  // Java's Long.MIN_VALUE.

// By record::ThreadState.
constexpr std::array<std::string_view, 3> kThreadStates = {"STATE_DEFAULT", "STATE_RUNNABLE",
                                                           "STATE_SLEEPING"};

void put(std::string& out, uint64_t number) { put_varint(out, number); }
void put(std::string& out, std::string_view text) { put_string(out, to_utf8(text)); }

// The arguments are evaluated in no set order, which may change the order of constants but not their keys.
std::string fields(const auto&... values) {
  std::string out;
  (put(out, values), ...);
  return out;
}

}  // namespace

bool Encoder::Pool::claim(uint32_t id) {
  if (id >= seen.size()) seen.resize(size_t{id} + 1);
  const bool first = !seen[id];
  seen[id] = true;
  return first;
}

void Encoder::Pool::add(uint64_t key, std::string_view fields) {
  ++count;
  put_varint(entries, key);
  entries += fields;
}

Encoder::Encoder(const Profile& profile, uint64_t start_ticks, bool context_fields)
    : profile_(profile), context_fields_(context_fields) {
  for (size_t i = 0; i < kFrameTypeNames.size(); ++i) frame_types_.add(i, fields(kFrameTypeNames[i]));
  for (size_t i = 0; i < kThreadStates.size(); ++i) thread_states_.add(i, fields(kThreadStates[i]));
  describe_recording(start_ticks);
}

void Encoder::describe_recording(uint64_t ticks) {
  const Info& info = profile_.info();
  const auto setting = [&](Event event, std::string_view name, std::string_view value) {
    put_event(events_, TypeId::kActiveSetting,
              fields(ticks, static_cast<uint64_t>(type_of(event)), name, value));
  };
  put_event(events_, TypeId::kRecording, fields(ticks, info.pid, info.jvm, info.service, info.profiler));
  setting(Event::kCpu, "clock", "monotonic");
  // Pyroscope takes runnable wall samples for CPU time if this says wall, so cpu wins.
  const EventInfo* main = info.find(info.find(Metric::kCpu) != nullptr ? Metric::kCpu : Metric::kWall);
  if (main != nullptr) {
    setting(Event::kCpu, "event", traits_of(main->metric).name);
    setting(Event::kCpu, "engine", main->engine);
  }
  for (const EventInfo& event : info.events) {
    put_event(events_, TypeId::kEngine,
              fields(ticks, traits_of(event.metric).name, event.engine, event.interval, event.fallback));
    for (const Event kind : kEveryEvent) {
      if (metric_of(kind) == event.metric) setting(kind, "enabled", "true");
      if (kind == first_event_of(event.metric))
        setting(kind, traits_of(event.metric).jfr_interval, std::to_string(event.interval));
    }
  }
}

void Encoder::add(const Sample& sample, const std::function<void()>& drain) {
  const uint64_t most = samples_per_event(sample.event);
  for (Sample rest = sample; rest.count > 0;) {
    Sample part = rest;
    part.count = std::min(rest.count, most);
    if (part.count < rest.count) part.weight = rest.weight / rest.count * part.count;
    add_event(part);
    rest.count -= part.count;
    rest.weight -= part.weight;
    if (events_.size() + stacks_.entries.size() - stacks_.taken_bytes >= kBatchBytes) drain();
  }
}

// Adds events for what the sample's own cannot hold. Returns the context fields of that, if it has them.
std::string Encoder::add_context(const Sample& sample, uint64_t ticks, bool own_fields) {
  std::string ids;
  for (const auto& [name, id] : kTraceFields) put(ids, sample.trace.*id);
  if (sample.trace != TraceIds{} && !own_fields) put_event(events_, TypeId::kContext, fields(ticks) + ids);
  for (const auto& [key, value] : parse_labels(profile_.strings()[sample.labels])) {
    put_event(events_, TypeId::kLabel, fields(ticks, extra_symbol(key), extra_symbol(value)));
  }
  return own_fields ? ids : std::string();
}

uint64_t Encoder::value_of(Holds holds, const Sample& sample, uint64_t ticks) {
  switch (holds) {
    case Holds::kThread:
      return thread(sample.thread);
    case Holds::kStack:
      return stack(sample.stack);
    case Holds::kClass:
      return sample.class_name == 0 ? 0 : java_class(sample.class_name);
    case Holds::kState:
      return sample.state == record::ThreadState::kSleeping ? 2 : 1;
    case Holds::kWeight:
      return sample.weight;
    case Holds::kSize:
      return sample.detail;
    case Holds::kCount:
      return sample.count;
    case Holds::kTimeSpan:
      return sample.weight - (sample.weight / sample.count);
    case Holds::kTime:
      return ticks;
    default:
      return holds == Holds::kNoTimeout || holds == Holds::kNoDeadline ? kAbsent : 0;
  }
}

void Encoder::add_event(const Sample& sample) {
  const uint64_t ticks = sample.time == 0 ? profile_.info().start_monotonic_ns : sample.time;
  std::string values = fields(ticks);
  size_t context_at = 0;
  for (const auto& [holds, name] : traits_of(sample.event).jfr_fields) {
    if (!name.empty()) put(values, value_of(holds, sample, ticks));
    if (holds == Holds::kContext) context_at = values.size();
  }
  values.insert(context_at, add_context(sample, ticks, context_fields_ && context_at != 0));
  put_event(events_, type_of(sample.event), values);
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

// Odd keys are the profile's strings, even keys are texts that only JFR needs, and zero is null.
uint64_t Encoder::symbol(StringId id) {
  const uint64_t key = (uint64_t{id} * 2) + 1;
  if (symbols_.claim(id)) symbols_.add(key, fields(profile_.strings()[id]));
  return key;
}

uint64_t Encoder::extra_symbol(std::string_view text) {
  if (text.empty()) return symbol(0);
  const bool known = extra_symbols_.find(text).has_value();
  const uint64_t key = uint64_t{extra_symbols_.intern(text)} * 2;
  if (!known) symbols_.add(key, fields(text));
  return key;
}

uint64_t Encoder::java_class(StringId name) {
  const uint64_t key = uint64_t{name} + 1;
  if (classes_.claim(name)) classes_.add(key, fields(0U, symbol(name), 0U, 0U));
  return key;
}

uint64_t Encoder::method(FunctionId id) {
  const uint64_t key = uint64_t{id} + 1;
  if (!methods_.claim(id)) return key;
  const Function& function = profile_.functions()[id];
  const uint64_t name = function.origin == Origin::kProblem
                            ? extra_symbol(formatted("[{}]", profile_.strings()[function.name]))
                            : symbol(function.name);
  const uint64_t descriptor =
      function.origin == Origin::kJava && function.signature != 0
          ? symbol(function.signature)
          : extra_symbol(function.origin == Origin::kKernel ? kKernelDescriptor : kNativeDescriptor);
  methods_.add(key, fields(java_class(function.owner), name, descriptor,
                           function.is_java() ? function.modifiers : kNativeModifier, 0U));
  return key;
}

// An empty stack has an entry too, since some readers fail on a sample with none.
uint64_t Encoder::stack(StackId id) {
  const uint64_t key = uint64_t{id} + 1;
  if (!stacks_.claim(id)) return key;
  std::string frames;
  uint64_t depth = 0;
  FunctionId root = 0;
  for (StackId node = id; node != 0; node = profile_.stacks()[node].caller, ++depth) {
    const Frame& frame = profile_.frames()[profile_.stacks()[node].frame];
    const FrameType type = frame.type == FrameType::kAnyJava ? FrameType::kCompiled : frame.type;
    frames += fields(method(frame.function), frame.line, frame.bytecode_index, static_cast<uint64_t>(type));
    root = frame.function;
  }
  const bool truncated = profile_.functions()[root].origin == Origin::kProblem;
  stacks_.add(key, fields(truncated ? 1U : 0U, depth) + frames);
  return key;
}

// jfrconv shows the key as the thread's id, so it is the kernel's id where that is free. A constant cannot be
// changed, so a renamed thread needs another.
uint64_t Encoder::thread(ThreadId id) {
  constexpr uint64_t kAboveKernelIds = uint64_t{1} << 22;
  const Thread& thread = profile_.threads()[id];
  ThreadEntry& entry = thread_entries_[id];
  if (entry.key != 0 && (!entry.written || entry.name == thread.name)) return entry.key;
  entry = {.key = thread.os_id};
  for (uint64_t spare = kAboveKernelIds + thread_keys_.size(); thread_keys_.find(entry.key); ++spare)
    entry.key = spare;
  thread_keys_.intern(entry.key);
  new_threads_.push_back(id);
  return entry.key;
}

// As late as possible, since a thread's name can arrive after its first samples.
void Encoder::write_new_threads() {
  for (const ThreadId id : std::exchange(new_threads_, {})) {
    const Thread& thread = profile_.threads()[id];
    ThreadEntry& entry = thread_entries_[id];
    entry.name = thread.name;
    entry.written = true;
    const std::string_view name = profile_.strings()[thread.name];
    const std::string java_name = thread.java_id != 0 ? fields(name) : fields(0U);
    threads_.add(entry.key, fields(name, thread.os_id) + java_name + fields(thread.java_id));
  }
}

size_t Encoder::constant_bytes() const {
  return threads_.entries.size() + symbols_.entries.size() + methods_.entries.size() + stacks_.entries.size();
}

std::string Encoder::checkpoint(uint64_t offset, bool complete, uint64_t stack_bytes) {
  write_new_threads();
  std::string body;
  uint64_t pool_count = 0;
  // The stack traces are last, since `stack_bytes` of them are still to come.
  for (Pool* pool : {&frame_types_, &thread_states_, &threads_, &symbols_, &classes_, &methods_, &stacks_}) {
    if (complete) pool->taken_count = pool->taken_bytes = 0;
    if (pool->count == pool->taken_count) continue;
    ++pool_count;
    body += fields(static_cast<uint64_t>(pool->type), pool->count - pool->taken_count);
    pool->taken_count = pool->count;
    body.append(pool->entries, std::exchange(pool->taken_bytes, pool->entries.size()));
    if (complete) std::string().swap(pool->entries);  // Frees them before the body grows again.
  }
  taken_bytes_ = constant_bytes();
  if (pool_count == 0) return {};
  const uint64_t step_back = complete || last_checkpoint_ == 0 ? 0 : last_checkpoint_ - offset;
  last_checkpoint_ = offset;
  const std::string head = fields(0U, 0U, step_back, 0U, pool_count);
  body.insert(0, event_head(TypeId::kCheckpoint, head.size() + body.size() + stack_bytes) + head);
  return body;
}

}  // namespace belay::profile::jfr
