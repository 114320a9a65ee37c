#include "agent/sources/trace/method_table.h"

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "safety/containment.h"

namespace belay::sources {

// Work that is abandoned after a fault must not keep classes from loading.
class MethodTable::Locked {
 public:
  explicit Locked(std::mutex& mutex)
      : lock_(mutex), undo_([](void* held) { static_cast<std::mutex*>(held)->unlock(); }, &mutex) {}

 private:
  std::scoped_lock<std::mutex> lock_;
  OnAbandon undo_;
};

std::string dotted_name(const JavaMethod& method) {
  std::string name = to_utf8(formatted("{}.{}", method.owner, method.name));
  std::ranges::replace(name, '/', '.');
  return name;
}

bool MethodTable::wants_class(std::string_view name) {
  const Locked locked(mutex_);
  return std::ranges::any_of(patterns_, [&](const TracePattern& one) { return one.fits_class(name); });
}

std::optional<uint16_t> MethodTable::id_of(const JavaMethod& method) {
  const Locked locked(mutex_);
  const std::optional<CallFilter> filter = filter_for(patterns_, method);
  if (!filter) return std::nullopt;
  const std::string key = method.key();
  if (const auto known = ids_.find(key); known != ids_.end()) return known->second;
  const size_t id = size();
  if (id == entries_.size()) {
    remarks_.insert(formatted("Only the first {} methods that match are traced.", id));
    return std::nullopt;
  }
  Entry& entry = *(entries_[id] = std::make_unique<Entry>(key));
  entry.least_ns.store(filter->least_ns);
  entry.every.store(filter->every);
  size_.store(id + 1);
  return ids_[entry.key] = static_cast<uint16_t>(id);
}

void MethodTable::remark(const JavaMethod& method, std::string_view text) {
  constexpr size_t kMostRemarks = 6;
  const Locked locked(mutex_);
  remarks_.insert(remarks_.size() < kMostRemarks
                      ? formatted("{}{} {}.", kTraceNote, dotted_name(method), text)
                      : "More traced methods are throttled or not seen in full than are named here.");
}

std::set<std::string> MethodTable::set_patterns(const std::vector<TracePattern>& patterns) {
  const Locked locked(mutex_);
  patterns_ = patterns;
  std::set<std::string> stale;
  for (const auto& [key, id] : ids_) {
    const JavaMethod method = JavaMethod::of_key(key);
    const CallFilter filter = filter_for(patterns, method).value_or(CallFilter{UINT64_MAX, 0});
    entries_[id]->least_ns.store(filter.least_ns);
    if (entries_[id]->every.exchange(filter.every) != 0 && filter.every == 0) stale.emplace(method.owner);
  }
  return stale;
}

bool MethodTable::has_method_for(const TracePattern& pattern) const {
  for (size_t id = 0; id < size(); ++id) {
    if (pattern.fits(JavaMethod::of_key(find(id)->key))) return true;
  }
  return false;
}

bool MethodTable::has_class(std::string_view name) const {
  const std::string prefix = std::string(name) + '.';
  const Locked locked(mutex_);
  const auto next = ids_.lower_bound(prefix);
  return next != ids_.end() && next->first.starts_with(prefix);
}

std::vector<std::string> MethodTable::remarks() const {
  const Locked locked(mutex_);
  return {remarks_.begin(), remarks_.end()};
}

}  // namespace belay::sources
