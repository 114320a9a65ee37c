#include "agent/plumbing/calendar.h"

#include <algorithm>
#include <cstdlib>
#include <ctime>

#include "agent/plumbing/formatted.h"

namespace belay::calendar {
namespace {

int32_t local_offset(time_t when) {
  tm local{};
  return localtime_r(&when, &local) != nullptr ? static_cast<int32_t>(local.tm_gmtoff) : 0;
}

std::string date_text(int64_t day) {
  const time_t midnight = day * kSecondsInDay;
  tm date{};
  gmtime_r(&midnight, &date);
  return formatted("{}-{:02}-{:02}", date.tm_year + 1900, date.tm_mon + 1, date.tm_mday);
}

}  // namespace

uint64_t now_ns() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return (static_cast<uint64_t>(now.tv_sec) * kNanosInSecond) + static_cast<uint64_t>(now.tv_nsec);
}

int32_t offset_at(uint64_t instant_ns, Zone zone) {
  return zone ? *zone : local_offset(static_cast<time_t>(instant_ns / kNanosInSecond));
}

int64_t day_of(uint64_t instant_ns, Zone zone) {
  const int64_t shown = static_cast<int64_t>(instant_ns / kNanosInSecond) + offset_at(instant_ns, zone);
  return shown < 0 ? -1 : shown / kSecondsInDay;
}

// Not mktime, which guesses without saying so.
Reading when_clocks_show(int64_t day, uint64_t time_of_day_ns, Zone zone) {
  const int64_t shown = (day * kSecondsInDay) + static_cast<int64_t>(time_of_day_ns / kNanosInSecond);
  const int32_t before = zone ? *zone : local_offset(shown - kSecondsInDay);
  const int32_t after = zone ? *zone : local_offset(shown + kSecondsInDay);
  const auto fits = [&](int32_t offset) { return local_offset(shown - offset) == offset; };
  const int32_t offset = before == after || fits(before) ? before : after;
  const __int128_t instant =
      (__int128_t{shown - offset} * kNanosInSecond) + (time_of_day_ns % kNanosInSecond);
  Reading reading{static_cast<uint64_t>(std::clamp<__int128_t>(instant, 0, UINT64_MAX)), Ok{}};
  if (before != after && fits(before) == fits(after)) {
    reading.sure = Error{formatted("on {0} the clocks {1} {2}; say {2}{3} or {2}{4}", date_text(day),
                                   fits(before) ? "repeat" : "skip", time_of_day_text(time_of_day_ns),
                                   offset_text(before), offset_text(after))};
  }
  return reading;
}

std::string time_of_day_text(uint64_t ns) {
  const uint64_t seconds = ns / kNanosInSecond;
  std::string fraction = formatted(".{:09}", ns % kNanosInSecond);
  fraction.erase(fraction.find_last_not_of(".0") + 1);
  return formatted("{:02}:{:02}:{:02}{}", seconds / 3600, seconds / 60 % 60, seconds % 60, fraction);
}

std::string offset_text(int32_t offset) {
  return formatted("{}{:02}:{:02}", offset < 0 ? '-' : '+', std::abs(offset) / 3600,
                   std::abs(offset) / 60 % 60);
}

std::string instant_text(uint64_t instant_ns, Zone zone) {
  const int32_t offset = offset_at(instant_ns, zone);
  const int64_t day = day_of(instant_ns, offset);
  const int64_t second = static_cast<int64_t>(instant_ns / kNanosInSecond) + offset - (day * kSecondsInDay);
  const uint64_t time_of_day =
      (static_cast<uint64_t>(second) * kNanosInSecond) + (instant_ns % kNanosInSecond);
  return formatted("{} {}{}", date_text(day), time_of_day_text(time_of_day), offset_text(offset));
}

}  // namespace belay::calendar
