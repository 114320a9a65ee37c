#pragma once

#include <functional>
#include <optional>

#include "agent/sources/host.h"

namespace belay::sources {

// Reads the sets that ConcurrentHashMap.newKeySet makes, while they change and with no call into Java. A
// member that comes or goes meanwhile may be missed. For the worker.
class HashSets {
 public:
  using Visit = std::function<bool(LocalRef member)>;  // False ends the visits.

  // Empty if this JDK's classes are not as expected.
  static std::optional<HashSets> learn(const Host& host);

  size_t size_of(jobject set) const;  // Zero for any other kind of set, which must not be visited.
  // Visits one bucket in `stride`, a power of two. The same `draw` gives the same members. False if ended.
  bool for_each(jobject set, size_t stride, uint64_t draw, const Visit& visit) const;

 private:
  explicit HashSets(const Host& host) : host_(&host) {}

  LocalRef field_of(jobject object, jfieldID field) const;
  bool visit_bucket(jobjectArray table, jsize bucket, const Visit& visit) const;

  const Host* host_;
  jclass type_ = nullptr;
  jfieldID map_{}, table_{}, base_count_{}, cells_{}, cell_value_{};
  jfieldID hash_{}, key_{}, next_{}, next_table_{}, first_{};
};

}  // namespace belay::sources
