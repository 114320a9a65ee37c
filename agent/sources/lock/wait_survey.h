#pragma once

#include <map>
#include <optional>
#include <string>

#include "agent/sources/host.h"
#include "agent/sources/lock/synchronizers.h"
#include "agent/sources/lock/thread_objects.h"

namespace belay::sources {

// A platform thread that was found waiting for a lock.
struct Sighting {
  enum class Way : uint8_t {
    kEntering,   // A monitor.
    kParked,     // On a lock.
    kNotified,   // Still inside Object.wait, until it has the monitor back.
    kSignalled,  // Still parked on a condition, until it has the lock back.
  };

  bool is_for_monitor() const { return way == Way::kEntering || way == Way::kNotified; }
  // The other two begin with the act of another thread, which the JVM does not report.
  bool can_be_announced() const { return way == Way::kEntering || way == Way::kParked; }

  Way way;
  hotspot::JavaThread thread;
  hotspot::Lock::Kind kind = hotspot::Lock::Kind::kMonitor;
  Address monitor;
  LocalRef lock;
  uint64_t identity = 0;  // Tells this wait from the thread's next of the same way, where that is possible.
};

// Finds out from outside what threads are waiting for, with no safepoint. For the worker.
class WaitSurvey {
 public:
  // Without `synchronizers`, it finds only threads that are entering a monitor.
  WaitSurvey(const Host& host, const Synchronizers* synchronizers)
      : host_(host), synchronizers_(synchronizers) {}

  // A lock's queue is read once in a round.
  void end_round();
  std::optional<Sighting> look_at(const hotspot::JavaThread& thread);
  std::string class_of(const Sighting& sighting) const;

 private:
  using Queue = std::map<Address, uint32_t>;  // The hash of each JavaThread's node.

  std::optional<Sighting> look_at_park(const hotspot::JavaThread& thread, jobject object);
  const Queue& queue_of(jobject lock);

  const Host& host_;
  const Synchronizers* synchronizers_;
  ThreadObjects objects_{host_};
  std::map<uint32_t, Queue> queues_;  // By the lock's hash.
  LocalRef idle_blocker_;             // The last that was found. The threads of a pool share one.
};

}  // namespace belay::sources
