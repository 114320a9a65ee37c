#include "agent/profile/model/profile.h"

#include <algorithm>
#include <ranges>

#include "agent/plumbing/text.h"

namespace belay::profile {
namespace {

bool any_refused(std::initializer_list<uint32_t> ids) {
  return std::ranges::find(ids, Profile::kRefused) != ids.end();
}

bool is_named(const Thread& thread) { return thread.name != 0 || thread.java_id != 0; }

}  // namespace

bool Profile::add(const Sample& sample) {
  if (any_refused({sample.stack, sample.thread, sample.class_name, sample.labels})) return false;
  const auto event = static_cast<size_t>(sample.event);
  const bool derived = sample.event == record::Event::kLive;
  if (!growth_refused_ || derived) {
    samples_[event].append(sample);
  } else if (!samples_[event].merge_into_existing(sample)) {
    return false;
  }
  totals_[event].count += sample.count;
  totals_[event].weight += sample.weight;
  if (!derived) quality_.recorded += sample.count;
  return true;
}

void Profile::clear_event(record::Event event) {
  samples_[static_cast<size_t>(event)] = {};
  totals_[static_cast<size_t>(event)] = {};
}

void Profile::add_snapshot(LiveSnapshot snapshot) {
  bool replaced_any = false;
  for (LiveSnapshot& other : live_snapshots_) {
    if (other.replaces(snapshot)) snapshot.samples = std::vector<Sample>();
    if (snapshot.replaces(other)) replaced_any |= !std::exchange(other.samples, {}).empty();
  }
  std::vector<Sample> added = snapshot.samples;
  if (replaced_any) {
    // Those from collapsed stacks have no weight or time, and belong to no snapshot.
    for_each_sample(Metric::kLive, [&](const Sample& sample) {
      if (sample.weight == 0 && sample.time == 0) added.push_back(sample);
    });
    clear_event(record::Event::kLive);
    for (const LiveSnapshot& other : live_snapshots_)
      added.insert(added.end(), other.samples.begin(), other.samples.end());
  }
  for (const Sample& sample : added) (void)add(sample);
  live_snapshots_.push_back(std::move(snapshot));
}

void Profile::compact() {
  uint64_t timed = 0;
  for (SampleLog& log : samples_) timed += log.compact();
  if (timed > 0)
    quality_.note("Older samples gave up their timestamps and trace ids to stay within memlimit.");
}

void Profile::inherit_threads(const Profile& earlier, const std::function<bool(uint32_t)>& alive) {
  for (uint32_t i = 1; i < earlier.current_threads_.size(); ++i) {
    const Thread& thread = earlier.threads_[earlier.current_threads_.value(i)];
    if (alive(thread.os_id)) name_thread(thread.os_id, thread.java_id, earlier.strings_[thread.name], false);
  }
}

Sample Profile::import(const Profile& other, const Sample& sample) {
  const auto text = [&](StringId id) { return intern(other.strings_[id]); };
  std::vector<FrameId> frames;
  for (StackId id = sample.stack; id != 0; id = other.stacks_[id].caller) {
    Frame frame = other.frames_[other.stacks_[id].frame];
    Function function = other.functions_[frame.function];
    for (StringId* id_of_text : {&function.owner, &function.name, &function.signature, &function.source}) {
      *id_of_text = text(*id_of_text);
    }
    frame.function = intern(function);
    frames.push_back(intern(frame));
  }
  Sample copy = sample;
  copy.stack = 0;
  for (const FrameId frame : std::views::reverse(frames)) copy.stack = intern(StackNode{copy.stack, frame});
  copy.class_name = text(sample.class_name);
  copy.labels = text(sample.labels);
  const Thread& thread = other.threads_[sample.thread];
  copy.thread = name_thread(thread.os_id, thread.java_id, other.strings_[thread.name], false);
  return copy;
}

template <typename Table, typename Value>
uint32_t Profile::intern_in(Table& table, const Value& value) {
  return growth_refused_ ? table.find(value).value_or(kRefused) : table.intern(value);
}

StringId Profile::intern(std::string_view text) {
  return is_ascii(text) ? intern_in(strings_, text) : intern_in(strings_, to_utf8(text));
}

FunctionId Profile::intern(const Function& function) {
  if (any_refused({function.owner, function.name, function.signature, function.source})) return kRefused;
  return intern_in(functions_, function);
}

FrameId Profile::intern(const Frame& frame) {
  return frame.function == kRefused ? kRefused : intern_in(frames_, frame);
}

StackId Profile::intern(const StackNode& node) {
  return any_refused({node.caller, node.frame}) ? kRefused : intern_in(stacks_, node);
}

ThreadId Profile::thread_with(uint32_t os_id) { return name_thread(os_id, 0, {}, false); }

ThreadId Profile::name_thread(uint32_t os_id, uint64_t java_id, std::string_view name, bool just_started) {
  if (os_id == 0) return 0;
  ThreadId* current = growth_refused_ ? current_threads_.find(os_id) : &current_threads_[os_id];
  if (current == nullptr) return kRefused;
  if (just_started && *current != 0 && is_named(threads_[*current])) *current = 0;
  if (*current == 0) {
    if (growth_refused_) return kRefused;
    *current = static_cast<ThreadId>(threads_.size());
    threads_.push_back({.os_id = os_id});
  }
  Thread& thread = threads_[*current];
  if (java_id == 0 && thread.java_id != 0) return *current;  // The kernel's name is Java's, cut short.
  thread.java_id = java_id;
  if (const StringId id = name.empty() ? kRefused : intern(name); id != kRefused) thread.name = id;
  return *current;
}

Profile::Totals Profile::totals(Metric metric) const {
  Totals sum;
  for (size_t event = 0; event < totals_.size(); ++event) {
    if (metric_of(static_cast<record::Event>(event)) != metric) continue;
    sum.count += totals_[event].count;
    sum.weight += totals_[event].weight;
  }
  return sum;
}

std::vector<Metric> Profile::metrics() const {
  std::vector<Metric> held;
  held.reserve(kMetrics.size());
  for (const EventInfo& event : info_.events) held.push_back(event.metric);
  for (size_t i = 0; i < kMetrics.size(); ++i) {
    const auto metric = static_cast<Metric>(i);
    if (info_.find(metric) == nullptr && totals(metric).count > 0) held.push_back(metric);
  }
  return held;
}

void Profile::for_each_sample(Metric metric, const SampleVisitor& visit) const {
  for (size_t i = 0; i < samples_.size(); ++i) {
    const auto event = static_cast<record::Event>(i);
    if (metric_of(event) == metric) samples_[i].for_each(event, visit);
  }
}

}  // namespace belay::profile
