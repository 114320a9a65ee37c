#include "agent/sources/cpu/itimer.h"

#include <sys/time.h>

#include "agent/resident/clock.h"
#include "agent/sources/cpu/process_clock.h"
#include "agent/sources/tasks.h"

namespace belay::sources {

Status Itimer::start(uint64_t interval) {
  itimerval timer{};
  getitimer(ITIMER_PROF, &timer);
  if (timerisset(&timer.it_interval))
    return Error{"Something else in this process uses the profiling itimer. Try event cpu"};
  worker_.store(current_task());
  covered_.store(process_clock_without(worker_.load()));
  interval_.store(interval);
  const timespec period = resident::to_timespec(interval);
  timer.it_interval = timer.it_value = {.tv_sec = period.tv_sec, .tv_usec = period.tv_nsec / 1000};
  setitimer(ITIMER_PROF, &timer, nullptr);
  return Ok{};
}

void Itimer::stop() {
  const itimerval never{};
  if (interval_.exchange(0) != 0) setitimer(ITIMER_PROF, &never, nullptr);
}

}  // namespace belay::sources
