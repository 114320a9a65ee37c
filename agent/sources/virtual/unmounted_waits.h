#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>

#include "agent/sources/lock/holders.h"
#include "agent/sources/lock/wait_ledger.h"
#include "agent/sources/virtual/unmounted_wall.h"

namespace belay::sources {

// Turns looks at unmounted threads that wait for a lock or a pool into samples of those waits, and of the
// holders. For the worker.
class UnmountedWaits {
 public:
  // What a look found a thread waiting for.
  struct Wanted {
    record::Event event;
    std::string class_name;
    hotspot::Lock lock;    // Ownerless for a pool. It has no address yet if `synchronizer` is set.
    jobject synchronizer;  // A local reference, or null.
    uint64_t key;          // Tells the lock from others. Zero for a pool.
    uint32_t node = 0;     // Tells the wait from the thread's next, unless it is zero.
  };

  struct Waiter {
    uint64_t id;
    double share;
    std::shared_ptr<const Repose> repose;
    bool has_run;    // Since the last look, as far as can be told.
    uint64_t began;  // If its wait is new: a time, kLongAgo or kBeforeDraw.
  };
  // The last look would not have seen the wait, so only what is left of it tells its length.
  static constexpr uint64_t kBeforeDraw = 0;

  UnmountedWaits(const Host& host, Holders& holders, uint64_t started_at, uint64_t threshold)
      : host_(host), holders_(holders), started_at_(started_at), threshold_(threshold) {}
  UnmountedWaits(const UnmountedWaits&) = delete;
  ~UnmountedWaits() { release(listed_); }

  // Whether one sighting is too little to say that a wait reaches the threshold.
  bool needs_lengths() const;
  // For a wait from before its draw. The thread may leave the sample before it could show any more.
  uint64_t threshold_within_draw() const { return std::min<uint64_t>(threshold_, 250'000'000); }

  // True if the wait is new.
  bool see(const Look& look, const Waiter& waiter, const Wanted& wanted);
  // Between looks: it has not run since.
  void confirm(uint64_t id, uint64_t now);
  // For a wait that its thread will report itself, when it ends.
  void cut_announced(const Look& look, const Repose& repose, std::string_view class_name,
                     WaitLedger::Entry& entry) const;
  void end_look(const Look& look);
  void commit_all();
  void forget_stacks();

 private:
  struct Followed {
    std::shared_ptr<const Repose> repose;  // Null until it has been read in this generation.
    record::Event event;
    std::string class_name;
    uint64_t key;
    uint32_t node;
    uint64_t began, first_seen, last_seen;
    Accrual time;
  };

  // A lock, and those whom this look found waiting for it.
  struct Queue {
    Holders::Queue queue;
    double length = 0;
    jobject lock = nullptr;  // A global reference.
    uint64_t key_in_holders = 0;
  };
  using Queues = std::map<uint64_t, Queue>;

  void enqueue(const Waiter& waiter, const Wanted& wanted);
  void release(Queues& queues) const;
  void commit(Followed& followed) const;

  const Host& host_;
  Holders& holders_;
  uint64_t started_at_;
  uint64_t threshold_;
  std::unordered_map<uint64_t, Followed> followed_;  // By the thread's id.
  Queues found_;
  Queues listed_;  // With the holders source, until the next look: a running holder answers only for those.
};

}  // namespace belay::sources
