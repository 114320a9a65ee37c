#pragma once

// Dates and times of day. A `zone` is an offset in seconds east of UTC; without one, it is this process's.

#include <cstdint>
#include <optional>
#include <string>

#include "safety/result.h"

namespace belay::calendar {

using Zone = std::optional<int32_t>;

inline constexpr uint64_t kNanosInSecond = 1'000'000'000;
inline constexpr int64_t kSecondsInDay = 86'400;

// Since the Unix epoch.
uint64_t now_ns();
int32_t offset_at(uint64_t instant_ns, Zone zone = {});
// Counted from 1970-01-01.
int64_t day_of(uint64_t instant_ns, Zone zone);

struct Reading {
  uint64_t instant_ns;  // Held to the years that it can count.
  Status sure;          // Fails where a change of the clocks skips or repeats that time.
};
// When the zone's clocks show that day and time.
Reading when_clocks_show(int64_t day, uint64_t time_of_day_ns, Zone zone);

// "14:05:30.25", and "+01:00".
std::string time_of_day_text(uint64_t ns);
std::string offset_text(int32_t offset);
// "2026-03-04 14:05:30.25+01:00"
std::string instant_text(uint64_t instant_ns, Zone zone);

}  // namespace belay::calendar
