#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "agent/sources/lock/holders.h"
#include "agent/sources/lock/wait_ledger.h"
#include "agent/sources/lock/wait_survey.h"

namespace belay::sources {

// Counts, for one session, what a waiting thread cannot: waits that are still in progress when a profile is
// read, and waits that reach no hook. Those begin and end halfway between two looks, so that their total is
// right on average however short they are. For the worker.
class WaitWatch {
 public:
  struct Setup {
    uint64_t started_at;
    uint64_t threshold;
    const Synchronizers* synchronizers;
    WaitLedger* ledger;
    WaitLedger*
        virtual_ledger;  // For monitors, where a virtual thread can leave its carrier to wait for one.
  };

  // Takes the first look.
  WaitWatch(const Host& host, const Holders& holders, VirtualThreads& virtual_threads, const Setup& setup);
  ~WaitWatch();

  uint64_t next_tick() const { return std::min(next_look_, next_confirmation_); }
  void tick(uint64_t now, bool must_rest);
  // Records every wait in progress, up to now.
  void flush();
  // Records those whose stacks are kept here, up to the last look.
  void commit_followed();
  // Has the next look record the waits that have gone on for seconds, which a crash would otherwise hide.
  void cut_long_waits() { cuts_long_waits_ = true; }
  void forget_stacks();
  void set_threshold(uint64_t threshold) { setup_.threshold = threshold; }

 private:
  // Whose wait it is, and what for.
  struct Waiter {
    pid_t id = 0;
    record::Event event = record::Event::kMonitor;
    std::string class_name;
    capture::StoppedStack stack;  // Empty until it has been read.
    std::unique_ptr<Context> context;
  };

  // A wait that its thread did not announce.
  struct Followed {
    Waiter waiter;
    Sighting::Way way;
    uint64_t identity;
    uint64_t began;
    uint64_t first_seen;
    uint64_t last_seen;
    // It is counted up to the ledger's `adopted` if its thread may yet report its end, or else up to
    // `counted`.
    WaitLedger::Entry* entry = nullptr;
    uint64_t counted = 0;
    std::optional<uint64_t> holders_key;
    jobject lock = nullptr;  // A global reference, for the holders source.
  };

  struct Look {
    uint64_t now;
    uint64_t boundary;  // When what has changed since the last look is taken to have changed.
    bool flushes;
  };

  void look(bool flushes);
  void visit(const hotspot::JavaThread& thread, const Look& look);
  void confirm(uint64_t now);
  void plan_next_look(uint64_t now, uint64_t cost);

  uint64_t movable_thread_in(const Sighting& sighting) const;
  WaitLedger::Entry* entry_of(const Sighting& sighting) const;
  bool is_announced(const WaitLedger::Entry* entry) const;
  void cut_announced(const Sighting& sighting, WaitLedger::Entry& entry, const Look& look);

  void follow(const Sighting& sighting, const Look& look);
  std::optional<Followed> begin(const Sighting& sighting, const Look& look);
  bool goes_on(const Followed& followed, Address thread);
  void tell_holders(Followed& followed, const Sighting& sighting) const;
  void commit(Followed& followed, uint64_t until);
  void end(Followed& followed, const Look& look);
  void release(Followed& followed) const;

  void read_stack(const hotspot::JavaThread& thread, Waiter& waiter) const;
  void record(const Waiter& waiter, uint64_t from, uint64_t until, uint64_t length);

  const Host& host_;
  const Holders& holders_;
  Setup setup_;
  WaitSurvey survey_;
  std::map<Address, Followed> followed_;  // By JavaThread.
  size_t threads_ = 0;                    // At the last look.
  uint64_t last_look_ = 0;
  uint64_t last_pause_ = 0;
  uint64_t last_cost_ = 0;
  uint64_t watchful_until_ = 0;  // After a request's wait that only a look can find.
  uint64_t next_look_ = 0;
  uint64_t next_confirmation_ = UINT64_MAX;
  uint64_t recorded_ = 0;
  bool cuts_long_waits_ = false;
};

}  // namespace belay::sources
