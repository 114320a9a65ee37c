#include "agent/profile/model/jvm/jvm_log.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace belay::profile {

void absorb(JvmEvent& into, const JvmEvent& other) {
  const uint64_t end = std::max(into.end(), other.end());
  into.kind = into.family();
  into.time = std::min(into.time, other.time);
  into.length = end - into.time;
  into.count += other.count;
  into.amount = into.is_heap() ? std::min(into.amount, other.amount) : into.amount + other.amount;
  into.most = std::max(into.most, other.most);
  into.committed = std::max(into.committed, other.committed);
}

std::optional<JvmEvent> sum_of(const JvmLog& log, JvmEvent::Kind family) {
  std::optional<JvmEvent> sum;
  for (const JvmEvent& event : log) {
    if (event.family() == family) sum ? absorb(*sum, event) : (void)sum.emplace(event);
  }
  return sum;
}

std::optional<JvmEvent> part_between(const JvmEvent& event, uint64_t from, uint64_t to) {
  if (event.length == 0) return from <= event.time && event.time < to ? std::optional(event) : std::nullopt;
  const uint64_t start = std::max(from, event.time);
  const uint64_t end = std::min(to, event.end());
  if (start >= end) return std::nullopt;
  JvmEvent part = event;
  part.time = start;
  part.length = end - start;
  if (event.is_heap()) return part;
  const auto share = [&](uint64_t whole) {
    const auto until = [&](uint64_t time) {
      return static_cast<uint64_t>(((__uint128_t{whole} * (time - event.time)) + event.length - 1) /
                                   event.length);
    };
    return until(end) - until(start);
  };
  part.count = share(event.count);
  part.amount = share(event.amount);
  part.most = std::min(event.most, part.amount);
  return part;
}

// The cells are powers of two on one grid, so that what was merged before falls into a single cell again.
void coarsen(JvmLog& log, size_t most) {
  if (log.size() <= most) return;
  std::ranges::sort(log, {}, [](const JvmEvent& event) { return std::pair(event.family(), event.time); });
  const uint64_t newest = std::ranges::max(log, {}, &JvmEvent::time).time;
  for (uint64_t cells_per_age = most; cells_per_age > 0 && log.size() > most * 3 / 4;
       cells_per_age = cells_per_age * 3 / 4) {
    size_t kept = 0;
    for (size_t next = 1; next < log.size(); ++next) {
      const uint64_t cell = std::bit_floor(((newest - log[next].time) / cells_per_age) | 1);
      if (log[kept].family() == log[next].family() && log[kept].time / cell == log[next].time / cell) {
        absorb(log[kept], log[next]);
      } else {
        log[++kept] = log[next];
      }
    }
    log.resize(kept + 1);
  }
}

}  // namespace belay::profile
