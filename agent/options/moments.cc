#include "agent/options/moments.h"

#include <algorithm>
#include <chrono>

#include "agent/options/values.h"
#include "agent/plumbing/calendar.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/words.h"

namespace belay::options {
namespace {

constexpr std::string_view kMomentForms =
    "a time of day (14:05 or 14:05:30.5, on the 24-hour clock), a date and time (2026-03-04T14:05 or "
    "20260304-140500), either with Z or an offset such as +01:00 if it is not local, a period before the end "
    "(10m or 1h30m), or one before the present ('10m ago')";

// Reads from the left. Once something does not fit, it is never `done`.
class TimeScanner {
 public:
  explicit TimeScanner(std::string_view text) : text_(text) {}

  bool done() const { return fits_ && text_.empty(); }
  size_t digits_ahead() const { return std::min(text_.find_first_not_of("0123456789"), text_.size()); }
  void require(bool condition) { fits_ &= condition; }

  bool skip(std::string_view word) {
    const bool found = text_.starts_with(word);
    if (found) text_.remove_prefix(word.size());
    return found;
  }

  uint32_t number(size_t digits, uint32_t most) {
    require(digits_ahead() >= digits);
    if (!fits_) return 0;
    const uint32_t value = to_integer<uint32_t>(text_.substr(0, digits)).value_or(0);
    text_.remove_prefix(digits);
    require(value <= most);
    return value;
  }

 private:
  std::string_view text_;
  bool fits_ = true;
};

// 2026-03-04 or 20260304, and what comes between that and the time.
int64_t scan_date(TimeScanner& in) {
  const std::chrono::year year(static_cast<int>(in.number(4, 2500)));
  const bool dashes = in.skip("-");
  const std::chrono::month month(in.number(2, 12));
  in.require(in.skip("-") == dashes);
  const std::chrono::year_month_day date(year, month, std::chrono::day(in.number(2, 31)));
  in.require(date.ok() && year >= std::chrono::year(1971));
  in.require(in.skip("t") || in.skip(" ") || (!dashes && in.skip("-")));
  return std::chrono::sys_days(date).time_since_epoch().count();
}

// 14:05, 9:05:30.25, or after a date 140530. Logs put a comma before the fraction.
uint64_t scan_time(TimeScanner& in, bool after_date) {
  const bool colons = !after_date || in.digits_ahead() != 6;
  uint64_t seconds = in.number(in.digits_ahead() == 1 ? 1 : 2, 23) * uint64_t{3600};
  in.require(!colons || in.skip(":"));
  seconds += in.number(2, 59) * uint64_t{60};
  if (colons && !in.skip(":")) return seconds * kSecond;
  uint64_t ns = (seconds + in.number(2, 59)) * kSecond;
  if (!in.skip(".") && !in.skip(",")) return ns;
  in.require(in.digits_ahead() > 0);
  for (uint64_t unit = kSecond / 10, left = in.digits_ahead(); left > 0; unit /= 10, --left)
    ns += in.number(1, 9) * unit;
  return ns;
}

calendar::Zone scan_zone(TimeScanner& in) {
  if (in.done()) return std::nullopt;
  in.skip(" ");
  if (in.skip("z") || in.skip("utc")) return 0;
  const bool west = in.skip("-");
  in.require(west || in.skip("+"));
  uint32_t minutes = in.number(2, 14) * 60;
  if (in.skip(":") || !in.done()) minutes += in.number(2, 59);
  return static_cast<int32_t>(minutes) * (west ? -60 : 60);
}

}  // namespace

Result<uint64_t> parse_length(std::string_view typed) {
  const std::string text = lowercase(trimmed(typed));
  if (text.starts_with("0x") || text.find_first_not_of("0123456789. ") == std::string::npos)
    return Error{"expected a period with its unit, such as 30s, 5m or 1h30m"};
  return parse_period(text);
}

Result<Moment> parse_moment(std::string_view typed) {
  const std::string lower = lowercase(trimmed(typed));
  std::string_view text = lower;
  const uint64_t now = calendar::now_ns();
  if (text == "now") return Moment{.ns = now};
  const bool ago = text.ends_with(" ago");
  const std::string_view amount =
      ago ? text.substr(0, text.size() - 4) : text.substr(text.starts_with('-') ? 1 : 0);
  if (const Result<uint64_t> length = parse_length(amount))
    return ago ? Moment{.ns = now - std::min(now, *length)} : Moment{Moment::Kind::kBeforeEnd, *length};

  TimeScanner in(text);
  const bool dated = in.digits_ahead() >= 4;
  const int64_t day = dated ? scan_date(in) : 0;
  const uint64_t time = scan_time(in, dated);
  const calendar::Zone zone = scan_zone(in);
  // 09:00-10:00 is more likely a period than a time in Hawaii.
  in.require(dated || text.find('-') > std::string_view("09:00 ").size());
  if (!in.done()) return Error{formatted("expected {}", kMomentForms)};
  if (!dated) return Moment{Moment::Kind::kTimeOfDay, time, zone};
  const calendar::Reading reading = calendar::when_clocks_show(day, time, zone);
  if (!reading.sure) return reading.sure.error();
  return Moment{Moment::Kind::kInstant, reading.instant_ns, zone};
}

std::string spelled(const Moment& moment) {
  if (moment.kind == Moment::Kind::kInstant) return calendar::instant_text(moment.ns, moment.utc_offset);
  return calendar::time_of_day_text(moment.ns) +
         (moment.utc_offset ? calendar::offset_text(*moment.utc_offset) : "");
}

}  // namespace belay::options
