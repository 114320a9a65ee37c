#include "agent/profile/model/profile.h"

#include "agent/plumbing/text.h"

#include <algorithm>

namespace belay::profile {
namespace {

bool is_named(const Thread& thread) { return thread.name != 0 || thread.java_id != 0; }

}  // namespace

void Profile::add(const Sample& sample) {
  samples_[static_cast<size_t>(sample.event)].append(sample);
  if (!traits_of(metric_of(sample.event)).snapshot) quality_.recorded += sample.count;
}

void Profile::clear_event(record::Event event) { samples_[static_cast<size_t>(event)] = {}; }

size_t Profile::bytes() const {
  size_t bytes = strings_.bytes() + functions_.bytes() + frames_.bytes() + stacks_.bytes() +
                 (threads_.size() * sizeof(Thread)) + current_threads_.bytes();
  for (const SampleLog& log : samples_) bytes += log.bytes();
  return bytes + (jvm_log_.capacity() * sizeof(JvmEvent));
}

StringId Profile::intern(std::string_view text) {
  return is_ascii(text) ? strings_.intern(text) : strings_.intern(to_utf8(text));
}

ThreadId Profile::name_thread(uint32_t os_id, uint64_t java_id, std::string_view name, bool just_started) {
  if (os_id == 0) return 0;
  if (os_id == record::kUnmountedThreads) name = "virtual threads";
  ThreadId& current = current_threads_[os_id];
  if (current == 0 || (just_started && is_named(threads_[current]))) {
    current = static_cast<ThreadId>(threads_.size());
    threads_.push_back({.os_id = os_id});
  }
  Thread& thread = threads_[current];
  if (java_id == 0 && thread.java_id != 0) return current;  // The kernel's name is Java's, cut short.
  thread.java_id = java_id;
  if (!name.empty()) thread.name = intern(name);
  return current;
}

ThreadId Profile::adopt_thread(uint32_t os_id, uint64_t java_id, std::string_view name) {
  const StringId known = threads_[thread_with(os_id)].name;
  return name_thread(os_id, java_id, name, known != 0 && known != intern(name));
}

Profile::Totals Profile::totals(Metric metric) const {
  Totals sum;
  for (const record::Event event : kEveryEvent) {
    if (metric_of(event) == metric) sum.add(samples_[static_cast<size_t>(event)].totals());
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
  const auto unasked = std::ranges::find_if(held, [](Metric metric) { return traits_of(metric).unasked; });
  if (unasked != held.end()) std::rotate(unasked, unasked + 1, held.end());
  return held;
}

void Profile::for_each_sample(Metric metric, const SampleVisitor& visit) const {
  for (const record::Event event : kEveryEvent) {
    if (metric_of(event) == metric) samples_[static_cast<size_t>(event)].for_each(visit);
  }
}

}  // namespace belay::profile
