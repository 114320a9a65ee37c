#include "agent/profile/model/profile.h"

#include <algorithm>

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
  const bool derived = traits_of(metric_of(sample.event)).snapshot;
  if (!growth_refused_ || derived) {
    samples_[event].append(sample);
  } else if (!samples_[event].merge_into_existing(sample)) {
    return false;
  }
  totals_[event].add(sample);
  if (!derived) quality_.recorded += sample.count;
  return true;
}

void Profile::clear_event(record::Event event) {
  samples_[static_cast<size_t>(event)] = {};
  totals_[static_cast<size_t>(event)] = {};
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

ThreadId Profile::adopt_thread(uint32_t os_id, uint64_t java_id, std::string_view name) {
  const ThreadId current = thread_with(os_id);
  const StringId known = current == kRefused ? 0 : threads_[current].name;
  return name_thread(os_id, java_id, name, known != 0 && known != intern(name));
}

Profile::Totals Profile::totals(Metric metric) const {
  Totals sum;
  for (const record::Event event : kEveryEvent) {
    if (metric_of(event) == metric) sum.add(totals_[static_cast<size_t>(event)]);
  }
  return sum;
}

std::vector<Metric> Profile::metrics() const {
  std::vector<Metric> held;
  held.reserve(kMetrics.size());
  for (const EventInfo& event : info_.events) held.push_back(event.metric);
  for (const Metric metric : kEveryMetric) {
    if (info_.find(metric) == nullptr && totals(metric).count > 0) held.push_back(metric);
  }
  return held;
}

void Profile::for_each_sample(Metric metric, const SampleVisitor& visit) const {
  for (const record::Event event : kEveryEvent) {
    if (metric_of(event) == metric) samples_[static_cast<size_t>(event)].for_each(event, visit);
  }
}

}  // namespace belay::profile
