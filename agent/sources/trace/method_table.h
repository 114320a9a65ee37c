#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/schema/traced_methods.h"
#include "agent/sources/trace/throttle.h"

namespace belay::sources {

// "java.util.Map.get"
std::string dotted_name(const JavaMethod& method);

// The methods that have been given probes since the source started. Ids are not reused meanwhile.
class MethodTable {
 public:
  struct Entry {
    explicit Entry(std::string own_key) : key(std::move(own_key)) {}

    const std::string key;
    std::atomic<uint64_t> least_ns{0};
    std::atomic<uint32_t> every{0};  // Zero once no session wants it.
    std::atomic<uint64_t> calls{0};
    CallThrottle::Meter timing;
    CallThrottle::Meter recording;
    bool told_timing = false;  // These two are the worker's.
    bool told_recording = false;
  };

  // These two take no lock.
  size_t size() const { return size_.load(); }
  Entry* find(size_t id) const { return id < size() ? entries_[id].get() : nullptr; }

  // For threads that load classes. The lock is never held across a call to the JVM.
  bool wants_class(std::string_view name);
  std::optional<uint16_t> id_of(const JavaMethod& method);
  void remark(const JavaMethod& method, std::string_view text);

  // For the worker.
  // Returns the classes with a probe that is no longer wanted.
  std::set<std::string> set_patterns(const std::vector<TracePattern>& patterns);
  bool has_method_for(const TracePattern& pattern) const;
  bool has_class(std::string_view name) const;
  std::vector<std::string> remarks() const;

 private:
  class Locked;

  mutable std::mutex mutex_;
  std::vector<TracePattern> patterns_;
  std::map<std::string_view, uint16_t> ids_;
  std::set<std::string> remarks_;
  std::array<std::unique_ptr<Entry>, Probe::kMostMethods> entries_;
  std::atomic<size_t> size_{0};
};

}  // namespace belay::sources
