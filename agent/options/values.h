#pragma once

// Numbers as people type them: decimal with an optional fraction, or 0x hex; then a unit in either case.

#include <cstdint>
#include <string_view>

#include "agent/options/options.h"
#include "safety/result.h"

namespace belay::options {

inline constexpr uint64_t kMicrosecond = 1000;
inline constexpr uint64_t kMillisecond = 1000 * kMicrosecond;
inline constexpr uint64_t kSecond = 1000 * kMillisecond;

// A whole number within [least, most].
Result<uint64_t> parse_count(std::string_view text, uint64_t least, uint64_t most);

// Bytes. Units are powers of 1024.
Result<uint64_t> parse_size(std::string_view text);

// Nanoseconds. A bare number is nanoseconds, and `m` is a millisecond.
Result<uint64_t> parse_time(std::string_view text);

// Nanoseconds, above zero. A bare number is seconds, `m` is a minute, and terms add up, as in 1m30s.
Result<uint64_t> parse_period(std::string_view text);

// A period of whole seconds, in seconds.
Result<uint64_t> parse_seconds(std::string_view text);

// A period of whole seconds, or hh:mm[:ss].
Result<Schedule> parse_schedule(std::string_view text);

// 0 to 100, with or without the sign.
Result<double> parse_percent(std::string_view text);

// In percent, of any size. It needs the sign, since 0.1 may be meant as a fraction.
Result<double> parse_growth(std::string_view text);

}  // namespace belay::options
