#pragma once

#include <memory>

#include "agent/control/session/drain.h"

namespace belay::control {

// The current generation, which is replaced when its names fill up, its blackbox fails, or the leader needs a
// new one. Its stacks and its blackbox are as the leader's options say. For the worker.
class Generations {
 public:
  Generations(Runtime& runtime, const Totals& totals, Feeds& feeds)
      : runtime_(runtime), totals_(totals), feeds_(feeds) {}

  // Null when none is open.
  Drain* drain() const { return drain_.get(); }
  // Opens one for the leader. Capture moves on to it before the old one closes, so there is no gap. On
  // failure the old one stays.
  Status open(uint64_t memlimit);
  // The same, but without a blackbox if need be, and it warns of a failure. `info` is for the blackbox.
  bool renew(const profile::Info& info);
  // For a leader that has a blackbox.
  void tend_blackbox(uint64_t now);
  // For one that is leaving, in case no generation can be opened for the next.
  void forget(const Subscriber& subscriber) { owner_ = owner_ == &subscriber ? nullptr : owner_; }
  void close();

 private:
  Status replace(const profile::Info& info, bool with_blackbox);
  void finish(Drain& closed);

  Runtime& runtime_;
  const Totals& totals_;
  Feeds& feeds_;
  std::unique_ptr<Drain> drain_;
  Subscriber* owner_ = nullptr;  // Of the drain's blackbox.
  uint64_t memlimit_ = 0;
  uint64_t next_blackbox_attempt_ = 0;
};

}  // namespace belay::control
