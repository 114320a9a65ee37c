#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "agent/sources/host.h"
#include "agent/sources/lock/awaited.h"
#include "agent/sources/lock/park_survey.h"
#include "agent/sources/lock/thread_objects.h"
#include "agent/sources/virtual/virtual_threads.h"

namespace belay::sources {

// A platform thread, or a virtual one on its carrier, that was found waiting.
struct Sighting {
  enum class Way : uint8_t {
    kEntering,   // A monitor.
    kParked,     // On a lock.
    kNotified,   // Still inside Object.wait, until it has the monitor back.
    kSignalled,  // Still parked on a condition, until it has the lock back.
    kAwaiting,   // A pool, a queue or a future.
  };

  bool is_for_monitor() const { return way == Way::kEntering || way == Way::kNotified; }
  // The next two begin with the act of another thread, which the JVM does not report. The last would cost
  // every idle thread a stack walk when it wakes.
  bool can_be_announced() const { return way == Way::kEntering || way == Way::kParked; }

  Way way;
  hotspot::JavaThread thread;
  hotspot::Lock::Kind kind = hotspot::Lock::Kind::kMonitor;
  Address monitor;
  LocalRef lock;
  std::string awaited;
  uint64_t identity = 0;  // Tells this wait from the thread's next of the same way, where that is possible.
};

// Finds out from outside what threads are waiting for, with no safepoint. For the worker.
class WaitSurvey {
 public:
  // Without `synchronizers`, it finds only threads that are entering a monitor.
  WaitSurvey(const Host& host, const Synchronizers* synchronizers, VirtualThreads& virtual_threads);

  void end_round(size_t threads);
  std::optional<Sighting> look_at(const hotspot::JavaThread& thread);
  std::string class_of(const Sighting& sighting) const;
  void forget_stacks() { finder_.forget_stacks(); }

 private:
  // What a thread's stack said, when its youngest frames had that hash.
  struct Verdict {
    uint64_t hash = 0;
    Awaited awaited;
  };

  std::optional<Sighting> look_at_park(const hotspot::JavaThread& thread, jobject object);
  std::optional<Sighting> look_at_stack(const hotspot::JavaThread& thread);

  const Host& host_;
  const Synchronizers* synchronizers_;
  VirtualThreads& virtual_threads_;
  std::optional<ParkSurvey> parks_;
  ThreadObjects objects_{host_};
  AwaitedFinder finder_{host_};
  capture::StoppedStack stack_;
  std::unordered_map<pid_t, Verdict> verdicts_;
};

}  // namespace belay::sources
