#pragma once

// A question about the past: which of the samples that were recorded go into an output.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace belay {

// A time as it was typed. Only an instant means the same whatever the data.
struct Moment {
  enum class Kind : uint8_t {
    kInstant,    // `ns` counts from the Unix epoch,
    kTimeOfDay,  // from midnight,
    kBeforeEnd,  // or back from the end of the data.
  };

  Kind kind = Kind::kInstant;
  uint64_t ns = 0;
  std::optional<int32_t> utc_offset;  // In seconds east. Without one, it is in this process's zone.

  bool operator==(const Moment&) const = default;
};

struct Selection {
  std::optional<Moment> from;
  std::optional<Moment> to;
  uint64_t last_ns = 0;  // In place of `from`: so long before `to`, or before the end.
  // In a pattern, * matches anything. A sample needs one of the threads, and one of each key's values.
  std::vector<std::string> threads;
  std::vector<std::pair<std::string, std::string>> labels;
  uint64_t slower_than_ns = 0;  // Only spans that are at least this long, and the samples inside them.

  bool has_period() const { return from || to || last_ns != 0; }
  bool has_filters() const { return !threads.empty() || !labels.empty(); }
  bool empty() const { return !has_period() && !has_filters() && slower_than_ns == 0; }
};

// In nanoseconds since the Unix epoch, up to but not including `to`. By default, all time.
struct Period {
  uint64_t from = 0;
  uint64_t to = UINT64_MAX;

  uint64_t length() const { return to - from; }
  bool overlaps(const Period& other) const { return from < other.to && other.from < to; }
  bool contains(const Period& other) const { return from <= other.from && other.to <= to; }
  bool operator==(const Period&) const = default;
};

}  // namespace belay
