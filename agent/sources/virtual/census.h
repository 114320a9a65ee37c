#pragma once

#include <memory>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "agent/sources/lock/awaited.h"
#include "agent/sources/lock/locks.h"
#include "agent/sources/lock/park_survey.h"
#include "agent/sources/virtual/busy_locks.h"
#include "agent/sources/virtual/unmounted_waits.h"
#include "agent/sources/virtual/unmounted_wall.h"
#include "agent/sources/virtual/virtual_threads.h"

namespace belay::sources {

// Looks at the virtual threads that have no carrier, for one session. Each look takes the threads that have
// been in a span for longest, the waiters of busy locks, and a sample that stands for all the rest. For the
// worker.
class Census {
 public:
  Census(const Host& host, VirtualThreads& threads, Locks& locks, Holders& holders,
         const SamplingSettings& settings);
  Census(const Census&) = delete;
  ~Census() { forget_unconfirmed(); }

  // Monitor waits that were announced before `cut_before` are recorded up to now. Returns whether there are
  // any virtual threads.
  bool take(const Look& look, uint64_t cut_before);
  void take_in_pause(const Look& look, std::string_view safepoint);

  // How long after a look the waits that it found should be confirmed; zero for no need.
  uint64_t confirms_after() const { return unconfirmed_.empty() ? 0 : waits_->threshold_within_draw() / 2; }
  void confirm(uint64_t now);

  void commit_all(bool last);
  void forget_stacks();

 private:
  using State = VirtualThreads::State;

  // What was last read of a thread.
  struct Seen {
    std::shared_ptr<const Repose> repose;
    uint64_t hash = 0;  // Of its frames.
    std::optional<Awaited> awaited;
    uint64_t when = 0;
  };

  struct Unconfirmed {
    uint64_t id;
    jweak thread;
    uint64_t hash;
  };

  void visit(jobject thread, double share);
  void visit_waiter(jobject thread, State state, uint64_t hash_before, UnmountedWaits::Waiter waiter);
  bool is_still_parked(jobject thread, const Seen& seen) const;
  Seen* read(jobject thread, uint64_t id);
  void scout();
  void forget_unconfirmed();

  const Host& host_;
  VirtualThreads& threads_;
  Locks& locks_;
  std::optional<UnmountedWall> wall_;
  std::optional<UnmountedWaits> waits_;  // This and the next two, only for `lock` and `holders`.
  std::optional<ParkSurvey> parks_;
  std::optional<BusyLocks> busy_locks_;
  AwaitedFinder finder_{host_};
  std::unordered_map<uint64_t, Seen> seen_;  // By the thread's id.
  std::vector<Unconfirmed> unconfirmed_;
  capture::StoppedStack stack_;

  // Of the look in progress, or else the last.
  Look look_{};
  uint64_t cut_before_ = 0;
  std::unordered_set<uint64_t> visited_;
  uint64_t draw_ = 0;
  uint64_t drawn_at_ = 0;
  bool is_first_ = threads_.exist();  // Its waits may have begun before the session.
  std::optional<uint64_t> heap_stamp_;
  bool collected_ = false;  // Since the look before.
};

}  // namespace belay::sources
