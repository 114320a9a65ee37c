#pragma once

#include <map>
#include <optional>

#include "agent/sources/host.h"
#include "agent/sources/lock/synchronizers.h"

namespace belay::sources {

// Finds out which java.util.concurrent lock a parked thread wants, whether the thread is virtual or not. For
// the worker.
class ParkSurvey {
 public:
  struct Park {
    LocalRef lock;
    hotspot::Lock::Kind kind;
    bool signalled;  // It is still parked on a condition, until it has the lock back.
  };

  ParkSurvey(const Host& host, const Synchronizers& synchronizers)
      : host_(host), synchronizers_(synchronizers) {}

  // A lock's queue is read once in a round.
  void end_round();
  std::optional<Park> look_at(jobject thread);
  // The hash of the thread's node, which it keeps for the whole of a wait. Zero if it is not in the queue.
  uint32_t node_of(jobject lock, jobject thread);
  std::string class_of(jobject lock) const;

 private:
  using Queue = std::map<uint64_t, uint32_t>;  // By the thread's id.

  const Queue& queue_of(jobject lock);

  const Host& host_;
  const Synchronizers& synchronizers_;
  std::map<uint32_t, Queue> queues_;  // By the lock's hash.
  LocalRef idle_blocker_;             // The last that was found. The threads of a pool share one.
};

}  // namespace belay::sources
