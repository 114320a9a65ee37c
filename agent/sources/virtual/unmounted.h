#pragma once

#include <optional>

#include "agent/sources/safepoints.h"
#include "agent/sources/source.h"
#include "agent/sources/virtual/census.h"

namespace belay::sources {

// Adds the virtual threads that have no carrier to `wall`, `lock` and `holders`. It decides when to take a
// Census, and takes none while the application has no virtual threads.
class Unmounted final : public Source {
 public:
  Unmounted(const Host& host, VirtualThreads& threads, Locks& locks, Holders& holders,
            const Safepoints& safepoints)
      : Source(host, {}, {Metric::kWall, Metric::kLock, Metric::kHolders}),
        threads_(threads),
        locks_(locks),
        holders_(holders),
        safepoints_(safepoints) {}

  Status start(const SamplingSettings& settings) override;
  Status begin() override;
  void stop() override;
  bool goes_on(const SamplingSettings& before, const SamplingSettings& after) override;
  uint64_t next_tick() const override { return std::min(next_look_, next_confirmation_); }
  void tick(uint64_t now) override;
  void tend() override;
  void settle(bool last) override;
  void commit_kept_stacks() override;
  void forget_stacks() override { census_->forget_stacks(); }
  // The first virtual thread for a while needs a new carrier.
  void add_thread(pid_t /*thread*/) override { wake(); }

 private:
  void wake();
  void look(uint64_t cut_before);
  void plan_next_look(uint64_t now);
  void name_threads() const;
  void warn_of_unseen();

  VirtualThreads& threads_;
  Locks& locks_;
  Holders& holders_;
  const Safepoints& safepoints_;

  SamplingSettings settings_;
  std::optional<Census> census_;  // From begin to stop.
  uint64_t next_look_ = kNever;
  uint64_t next_confirmation_ = kNever;
  uint64_t last_look_ = 0;
  uint64_t last_pause_ = 0;
  uint64_t last_found_ = 0;  // Zero until a virtual thread has been.
  uint64_t awake_until_ = 0;
  uint64_t usual_cost_ = 0;
  bool cuts_long_waits_ = false;
  bool warned_ = false;
};

}  // namespace belay::sources
