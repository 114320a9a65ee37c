// The part of the wall-clock source that runs in a signal handler.

#include "agent/resident/clock.h"
#include "agent/sources/tasks.h"
#include "agent/sources/wall/wall.h"

namespace belay::sources {

void Wall::on_signal(const Pin& /*pin*/, const siginfo_t& info, const ucontext_t& context) {
  Request& request = *static_cast<Request*>(info.si_value.sival_ptr);
  const pid_t thread = current_task();
  const uint32_t ticks = request.thread.load() == thread ? request.ticks.exchange(0) : 0;
  if (ticks == 0) return;
  pacer_.sample(thread, ticks, [&](uint32_t count) {
    host_.record_in_handler({.event = record::Event::kWall,
                             .state = record::ThreadState::kRunnable,
                             .time = resident::now(),
                             .weight = count * interval_.load(),
                             .count = count},
                            context);
  });
}

}  // namespace belay::sources
