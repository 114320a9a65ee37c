#pragma once

#include <functional>
#include <map>

#include "agent/sources/host.h"
#include "agent/sources/lock/synchronizers.h"

namespace belay::sources {

// The locks that virtual threads have lately waited for. Among a million idle threads a sample would rarely
// find their few waiters, but their queues lead straight to them. For the worker.
class BusyLocks {
 public:
  BusyLocks(const Host& host, const Synchronizers& synchronizers)
      : host_(host), synchronizers_(synchronizers) {}
  BusyLocks(const BusyLocks&) = delete;
  ~BusyLocks();

  void add(jobject lock, uint32_t hash, uint64_t now);
  // Each queue is visited whole or not at all. One that is too long has enough waiters for a sample.
  void for_each_waiter(size_t most, uint64_t now, const std::function<void(jobject thread)>& visit);
  // Whether the thread is in the queue of that lock, which the last for_each_waiter visited.
  bool visited_queue_of(jobject thread, jobject lock, uint32_t hash, size_t most) const;

 private:
  struct Busy {
    jweak lock;
    uint64_t last_awaited;
    bool visited = false;
  };

  const Host& host_;
  const Synchronizers& synchronizers_;
  std::map<uint32_t, Busy> locks_;  // By their hashes.
};

}  // namespace belay::sources
