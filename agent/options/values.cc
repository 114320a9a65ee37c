#include "agent/options/values.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <span>
#include <string>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/words.h"

namespace belay::options {
namespace {

constexpr uint64_t kMinute = 60 * kSecond;
constexpr uint64_t kHour = 60 * kMinute;
constexpr uint64_t kDay = 24 * kHour;
// Leaves room to add any value to a clock reading without overflow.
constexpr uint64_t kLargest = uint64_t{1} << 62;
constexpr std::string_view kDigits = "0123456789";

struct Unit {
  std::string_view names;
  uint64_t factor;
};

struct Quantity {
  uint64_t bare_factor;
  std::span<const Unit> units;
  std::string_view example;
};

constexpr std::array kSizeUnits{Unit{"b byte bytes", 1}, Unit{"k kb kib", 1U << 10},
                                Unit{"m mb mib", 1U << 20}, Unit{"g gb gib", 1U << 30}};
constexpr std::array kTimeUnits{Unit{"n ns nanos", 1}, Unit{"u us µs μs micros", kMicrosecond},
                                Unit{"m ms msec millis", kMillisecond},
                                Unit{"s sec secs second seconds", kSecond}, Unit{"min", kMinute}};
constexpr std::array kPeriodUnits{Unit{"ms", kMillisecond}, Unit{"s sec secs second seconds", kSecond},
                                  Unit{"m min mins minute minutes", kMinute}, Unit{"h hr hour hours", kHour},
                                  Unit{"d day days", kDay}};
constexpr uint64_t kPercentScale = 1'000'000'000;
constexpr std::array kPercentUnits{Unit{"%", kPercentScale}};

constexpr Quantity kCount{1, {}, "a whole number"};
constexpr Quantity kSize{1, kSizeUnits, "a size such as 4096, 512k or 1.5m"};
constexpr Quantity kTime{1, kTimeUnits, "a time such as 500us, 1.5ms or 1s"};
constexpr Quantity kPeriod{kSecond, kPeriodUnits, "a period such as 30, 90s, 1.5m or 2h"};
constexpr Quantity kPercent{kPercentScale, kPercentUnits, "a percentage such as 0.5"};

// Removes and returns the first `length` characters, or all if there are fewer.
std::string_view take(std::string_view& text, size_t length) {
  const std::string_view head(text.data(), std::min(length, text.size()));
  text.remove_prefix(head.size());
  return head;
}

// Saturates, so that a long row of digits ends as "too large".
uint64_t to_number(std::string_view digits, int base) {
  uint64_t value = 0;
  const auto parsed = std::from_chars(digits.begin(), digits.end(), value, base);
  return parsed.ec == std::errc::result_out_of_range ? UINT64_MAX : value;
}

struct Number {
  uint64_t whole = 0;
  uint64_t billionths = 0;
};

std::optional<Number> take_number(std::string_view& text) {
  if (text.starts_with("0x")) {
    text.remove_prefix(2);
    const std::string_view digits = take(text, text.find_first_not_of("0123456789abcdef"));
    return digits.empty() ? std::nullopt : std::optional(Number{to_number(digits, 16)});
  }
  const std::string_view whole = take(text, text.find_first_not_of(kDigits));
  std::string fraction;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    fraction = take(text, text.find_first_not_of(kDigits));
  }
  if (whole.empty() && fraction.empty()) return std::nullopt;
  fraction.resize(9, '0');
  return Number{to_number(whole, 10), to_number(fraction, 10)};
}

std::optional<uint64_t> factor_of(std::string_view name, const Quantity& quantity) {
  if (name.empty()) return quantity.bare_factor;
  for (const Unit& unit : quantity.units) {
    if (std::ranges::count(pieces(unit.names, ' '), name) > 0) return unit.factor;
  }
  return std::nullopt;
}

Error expected(const Quantity& quantity) { return {formatted("expected {}", quantity.example)}; }

// Only periods may have several terms, each with a unit smaller than the one before.
Result<uint64_t> parse_quantity(std::string_view typed, const Quantity& quantity) {
  const std::string lower = lowercase(trimmed(typed));
  std::string_view text = lower;
  if (text.starts_with('-')) return Error{"it cannot be negative"};
  unsigned __int128 total = 0;
  std::optional<uint64_t> previous_factor;
  do {
    const std::optional<Number> number = take_number(text);
    if (!number) return expected(quantity);
    const std::string_view unit = trimmed(take(text, text.find_first_of(kDigits)));
    const std::optional<uint64_t> factor = factor_of(unit, quantity);
    if (!factor) return Error{formatted("unknown unit '{}'; {}", unit, expected(quantity).message)};
    if (previous_factor && (&quantity != &kPeriod || unit.empty() || *factor >= *previous_factor)) {
      return expected(quantity);
    }
    if (*factor == 1 && number->billionths != 0)
      return Error{"a fraction needs a larger unit; " + expected(quantity).message};
    previous_factor = factor;
    const unsigned __int128 wide_factor = *factor;
    total += (number->whole * wide_factor) + (number->billionths * wide_factor / 1'000'000'000);
    if (total > kLargest) return Error{"it is too large"};
  } while (!text.empty());
  return static_cast<uint64_t>(total);
}

Result<Schedule> parse_time_of_day(std::string_view text) {
  const Error malformed{"expected a time of day from 00:00:00 to 23:59:59"};
  const std::vector<std::string_view> fields = pieces(text, ':');
  const auto colons = static_cast<size_t>(std::ranges::count(text, ':'));
  if (colons > 2 || fields.size() != colons + 1) return malformed;
  uint64_t seconds = 0;
  for (size_t i = 0; i < 3; ++i) {
    const Result<uint64_t> field = parse_count(i < fields.size() ? fields[i] : "0", 0, i == 0 ? 23 : 59);
    if (!field) return malformed;
    seconds = (seconds * 60) + *field;
  }
  return Schedule{seconds, true};
}

}  // namespace

Result<uint64_t> parse_count(std::string_view text, uint64_t least, uint64_t most) {
  Result<uint64_t> count = parse_quantity(text, kCount);
  if (count && *count >= least && *count <= most) return count;
  return Error{formatted("expected a whole number from {} to {}", least, most)};
}

Result<uint64_t> parse_size(std::string_view text) { return parse_quantity(text, kSize); }

Result<uint64_t> parse_time(std::string_view text) { return parse_quantity(text, kTime); }

Result<uint64_t> parse_period(std::string_view text) {
  Result<uint64_t> period = parse_quantity(text, kPeriod);
  if (period && *period < kMillisecond) return Error{"it must be at least 1ms"};
  return period;
}

Result<uint64_t> parse_seconds(std::string_view text) {
  Result<uint64_t> period = parse_quantity(text, kPeriod);
  if (!period) return period;
  if (*period == 0 || *period % kSecond != 0)
    return Error{"it must be a whole number of seconds, at least 1"};
  return *period / kSecond;
}

Result<Schedule> parse_schedule(std::string_view text) {
  if (text.find(':') != std::string_view::npos) return parse_time_of_day(text);
  const Result<uint64_t> seconds = parse_seconds(text);
  if (!seconds) return seconds.error();
  return Schedule{*seconds, false};
}

Result<double> parse_percent(std::string_view text) {
  const Result<uint64_t> scaled = parse_quantity(text, kPercent);
  if (!scaled) return scaled.error();
  if (*scaled > 100 * kPercentScale) return Error{"it cannot be above 100 percent"};
  return static_cast<double>(*scaled) / kPercentScale;
}

Result<double> parse_growth(std::string_view text) {
  const Result<uint64_t> scaled = parse_quantity(text, kPercent);
  if (!scaled || !trimmed(text).ends_with('%'))
    return Error{"expected a percentage with its sign, such as 10%"};
  return static_cast<double>(*scaled) / kPercentScale;
}

uint64_t Schedule::seconds_from(time_t now) const {
  if (!time_of_day) return std::max<uint64_t>(seconds, 1);
  // Through the calendar, since a day on which the clocks change is not 24 hours long.
  for (int days_ahead = 0; days_ahead < 2; ++days_ahead) {
    tm when{};
    localtime_r(&now, &when);
    when.tm_mday += days_ahead;
    when.tm_hour = static_cast<int>(seconds / 3600);
    when.tm_min = static_cast<int>(seconds / 60 % 60);
    when.tm_sec = static_cast<int>(seconds % 60);
    when.tm_isdst = -1;
    if (const time_t then = mktime(&when); then > now) return static_cast<uint64_t>(then - now);
  }
  return kDay / kSecond;
}

}  // namespace belay::options
