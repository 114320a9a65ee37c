// The part of the window source that runs in a probe, which may be in a signal handler or under any lock.

#include "agent/resident/clock.h"
#include "agent/resident/task.h"
#include "agent/sources/window/windows.h"

namespace belay::sources {

void Windows::on_call(const void* function) {
  for (size_t side = 0; side < armed_.size(); ++side) {
    for (const std::atomic<const void*>& armed : armed_[side]) {
      if (armed.load() == function) return set_open(side == 0);
    }
  }
}

// Of two threads that race, one makes the edge, and the other finds it made.
void Windows::set_open(bool open) {
  std::atomic<uint64_t>& count = host_.capture.marks().window_edges;
  uint64_t index = count.load();
  if ((index % 2 != 0) == open || !count.compare_exchange_strong(index, index + 1)) return;
  const uint64_t time = resident::now();
  Edge& edge = edges_.load()[index % kEdges];
  if (open) edge.thread.store(resident::current_task());
  edge.stamp.store(lap_of(index) | (time & kTimeMask));
}

}  // namespace belay::sources
