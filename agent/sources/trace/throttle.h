#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>

#include "agent/sources/trace/probe.h"

namespace belay::sources {

// Bounds how often something is done for the calls of all traced methods. It is done for one in 2^shift of a
// method's calls. The shift grows by one whenever the method has used up its share, so a burst of any size
// costs a few shares even if the worker is late.
class CallThrottle {
 public:
  // One method's.
  struct Meter {
    std::atomic<uint32_t> shift{0};
    std::atomic<uint32_t> used{0};  // In this period.
  };

  explicit constexpr CallThrottle(uint32_t per_period) : per_period_(per_period) {}

  // On any thread.
  void spend(Meter& meter, uint32_t amount) {
    const uint32_t before = meter.used.fetch_add(amount, std::memory_order_relaxed);
    if (before == 0) busy_methods_.fetch_add(1, std::memory_order_relaxed);
    const uint32_t each = share();
    if (before / each != (before + amount) / each)
      meter.shift.store(std::min(meter.shift.load() + 1, Probe::kMostShift), std::memory_order_relaxed);
  }

  // For the worker, which then calls `relax` for each meter.
  void end_period() { busy_before_.store(busy_methods_.exchange(0)); }
  void relax(Meter& meter) const {
    const uint32_t used = meter.used.exchange(0);
    const uint32_t shift = meter.shift.load();
    const uint32_t spare = used == 0 ? shift : std::bit_width(share() / used / 3);
    meter.shift.store(shift - std::min(shift, spare));
  }

 private:
  uint32_t share() const {
    return per_period_ / std::clamp(std::max(busy_methods_.load(), busy_before_.load()), 1U, 256U);
  }

  const uint32_t per_period_;
  std::atomic<uint32_t> busy_methods_{0};
  std::atomic<uint32_t> busy_before_{0};
};

}  // namespace belay::sources
