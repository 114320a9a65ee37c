// The part of Itimer that runs in a signal handler.

#include "agent/sources/cpu/itimer.h"
#include "agent/sources/cpu/process_clock.h"
#include "agent/sources/pacer.h"

namespace belay::sources {

bool Itimer::take_due() {
  const uint64_t now = process_clock_without(worker_.load());
  uint64_t covered = covered_.load();
  if (covered > now) return false;
  // The audit has recorded anything older as unsampled.
  if (now - covered > kLongestPutOff) covered_.compare_exchange_strong(covered, now - kLongestPutOff);
  covered_.fetch_add(interval_.load());
  return true;
}

}  // namespace belay::sources
