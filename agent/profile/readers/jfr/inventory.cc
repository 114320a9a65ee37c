#include "agent/profile/readers/jfr/inventory.h"

#include <algorithm>
#include <tuple>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/words.h"

namespace belay::profile::jfr {
namespace {

// Whether somebody who records these expects to see them in a profile. The JDK samples old objects unasked.
bool is_profiling_event(const Type& type) {
  const std::string_view name = type.name;
  if (name == "jdk.MethodTiming") return true;
  if (std::ranges::count(type.fields, "stackTrace", &Type::Field::name) == 0) return false;
  return name.starts_with("profiler.") || name == "jdk.MethodTrace" ||
         (name.ends_with("Sample") && name != "jdk.OldObjectSample");
}

// "57 profiler.Malloc, 28 profiler.Free", the commonest first.
std::string commonest_types(const std::map<std::string, uint64_t>& counts) {
  constexpr size_t kMostNamed = 4;
  std::multimap<uint64_t, std::string_view, std::greater<>> by_count;
  for (const auto& [name, count] : counts) by_count.emplace(count, name);
  std::vector<std::string> parts;
  for (const auto& [count, name] : by_count) {
    if (parts.size() < kMostNamed) parts.push_back(formatted("{} {}", count, name));
  }
  return joined(parts, ", ") + (counts.size() > kMostNamed ? " and others" : "");
}

}  // namespace

void Inventory::add(Description& chunk, const std::set<uint64_t>& read_types) {
  const bool own = chunk.recorder() == Recorder::kBelay;
  own_ = own_ || own;
  for (const Metric metric : kEveryMetric) {
    const bool empty = chunk.info().find(metric) == nullptr;
    if (!empty || (!own && chunk.was_enabled(metric)))
      entries_.push_back({empty, chunk.recorder(), chunk.event_of(metric)});
  }
  if (own) return;
  for (const auto& [type, count, stack_place] : chunk.event_types()) {
    if (!read_types.contains(type->id))
      (is_profiling_event(*type) ? unread_samples_ : other_events_)[type->name] += count;
  }
}

Result<Notes> Inventory::finish(Profile& profile) {
  const bool shows_nothing = !own_ && std::ranges::all_of(entries_, &Entry::empty);
  if (shows_nothing && !unread_samples_.empty())
    return Error{"its only samples are of types that Belay does not read: " +
                 commonest_types(unread_samples_)};
  if (shows_nothing && entries_.empty()) {
    return Error{
        formatted("it has no CPU, wall, allocation or lock samples, nor settings that ask for any{}{}",
                  other_events_.empty() ? "" : ". Its events are ", commonest_types(other_events_))};
  }
  std::ranges::stable_sort(entries_, {}, [](const Entry& entry) {
    return std::tuple(entry.empty, entry.recorder, entry.event.metric);
  });
  for (const Entry& entry : entries_) profile.info().merge({.events = {entry.event}});
  if (unread_samples_.empty()) return Notes();
  return Notes{"left out samples of types that Belay does not read: " + commonest_types(unread_samples_)};
}

}  // namespace belay::profile::jfr
