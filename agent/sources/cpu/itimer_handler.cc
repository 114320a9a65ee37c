// The part of Itimer that runs in a signal handler.

#include "agent/resident/clock.h"
#include "agent/sources/cpu/itimer.h"
#include "agent/sources/pacer.h"
#include "agent/sources/source.h"
#include "agent/sources/tasks.h"

namespace belay::sources {

uint64_t Itimer::used() const {
  const uint64_t process = resident::read_clock(CLOCK_PROCESS_CPUTIME_ID);
  return excess(process, resident::read_clock(cpu_clock_of(worker_.load())));
}

bool Itimer::take_due() {
  const uint64_t now = used();
  uint64_t covered = covered_.load();
  if (covered > now) return false;
  // The audit has recorded anything older as unsampled.
  if (now - covered > kLongestPutOff) covered_.compare_exchange_strong(covered, now - kLongestPutOff);
  covered_.fetch_add(interval_.load());
  return true;
}

}  // namespace belay::sources
