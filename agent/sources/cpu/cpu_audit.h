#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>

#include "agent/sources/source.h"

namespace belay::sources {

// Checks the CPU samples that reach the profile against the kernel's clocks. What they missed is recorded as
// [unsampled]: under its thread as far as that thread's clock was seen, and otherwise under none. The
// worker's own time is left out.
class CpuAudit final : public Source {
 public:
  explicit CpuAudit(const Host& host) : Source(host, {}, {Metric::kCpu}) {}

  Status start(const SamplingSettings& settings) override;
  Status begin() override;
  void stop() override { accounts_.clear(); }
  bool goes_on(const SamplingSettings& before, const SamplingSettings& after) override;
  uint64_t next_tick() const override { return lagging_ ? next_look_ : kNever; }
  void tick(uint64_t /*now*/) override { look(false); }
  void tend() override;
  void settle(bool /*last*/) override { look(true); }
  bool needs_jvm() const override { return false; }
  bool audits() const override { return true; }
  void add_thread(pid_t thread) override;
  void on_recorded(record::Event event, pid_t thread, uint64_t weight, uint64_t detail) override;

 private:
  // In nanoseconds of the thread's clock.
  struct Account {
    uint64_t before = 0;  // The session.
    uint64_t seen = 0;
    uint64_t covered = 0;
    bool ended = false;
  };

  // Unless it `settles`, it leaves time for samples that are put off.
  void look(bool settles);
  void read_clocks();
  // Records the whole intervals by which `used` exceeds `covered`, if that is more than chance allows.
  uint64_t record_missing(pid_t thread, uint64_t used, uint64_t covered) const;

  uint64_t interval_ = 0;
  uint64_t longest_interval_ = 0;  // Since the start. An account can be behind by so much through chance.
  // Without it, samples fall on the threads at random and only their sum can be checked.
  bool by_thread_ = false;
  bool on_one_cpu_ = false;  // The kernel has no clock for that, so nothing is checked.
  uint64_t began_at_ = kNever;
  uint64_t next_look_ = 0;
  bool lagging_ = false;  // Only then is a look worth waking for.
  std::map<pid_t, Account> accounts_;
  Account process_;  // `covered` is that of the threads that have ended, and what was recorded under none.
};

}  // namespace belay::sources
