// The part of the wall-clock source that runs in a signal handler.

#include "agent/resident/clock.h"
#include "agent/sources/tasks.h"
#include "agent/sources/wall.h"

namespace belay::sources {

bool Wall::on_signal(const siginfo_t& info, const ucontext_t& context) {
  const AddressRange cookies{Address::of(requests_.begin()), Address::of(requests_.end())};
  if (info.si_code != SI_TIMER || !cookies.contains(Address::of(info.si_value.sival_ptr))) return false;
  Request& request = *static_cast<Request*>(info.si_value.sival_ptr);
  const pid_t thread = current_task();
  const uint32_t ticks = request.thread.load() == thread ? request.ticks.exchange(0) : 0;
  if (ticks == 0) return true;
  pacer_.sample(thread, ticks, [&](uint32_t count) {
    host_.record({.event = record::Event::kWall,
                  .state = record::ThreadState::kRunnable,
                  .time = resident::now(),
                  .weight = count * interval_.load(),
                  .count = count},
                 &context);
  });
  return true;
}

}  // namespace belay::sources
