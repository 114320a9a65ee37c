#pragma once

// Memory policies for tests and fuzzers.

#include <cstring>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "safety/safe_access.h"

namespace belay {

// Fails the read with the given index, counting from zero, and passes all others on.
template <MemoryPolicy Inner = SafeAccess>
class FailingMemory {
 public:
  explicit FailingMemory(uint64_t failing_read, Inner inner = {})
      : failing_read_(failing_read), inner_(std::move(inner)) {}

  template <typename T>
  std::optional<T> load(Address from) {
    return reads_++ == failing_read_ ? std::nullopt : inner_.template load<T>(from);
  }
  bool copy(Address from, void* to, size_t size) {
    return reads_++ != failing_read_ && inner_.copy(from, to, size);
  }

  bool failed() const { return reads_ > failing_read_; }

 private:
  uint64_t reads_ = 0;
  uint64_t failing_read_;
  Inner inner_;
};

// Memory that is only what was put into it.
class SnapshotMemory {
 public:
  void put(Address at, std::vector<uint8_t> bytes) { regions_[at] = std::move(bytes); }

  template <typename T>
  std::optional<T> load(Address from) const {
    T value{};
    return copy(from, &value, sizeof value) ? std::optional(value) : std::nullopt;
  }

  bool copy(Address from, void* to, size_t size) const {
    auto region = regions_.upper_bound(from);
    if (region == regions_.begin()) return false;
    const auto& [begin, bytes] = *--region;
    const auto offset = static_cast<size_t>(from - begin);
    if (offset > bytes.size() || size > bytes.size() - offset) return false;
    std::memcpy(to, bytes.data() + offset, size);
    return true;
  }

 private:
  std::map<Address, std::vector<uint8_t>> regions_;
};

}  // namespace belay
