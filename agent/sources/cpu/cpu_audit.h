#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>

#include "agent/sources/host.h"

namespace belay::sources {

// Checks the CPU samples that reach the profile against the kernel's clocks. What they missed is recorded as
// [unsampled]: under its thread as far as that thread's clock was seen, and otherwise under none. The
// worker's own time is left out. For the worker.
class CpuAudit {
 public:
  static constexpr uint64_t kUnsampledDetail = 1;  // Marks the audit's own samples.

  struct Coverage {
    uint64_t kernel_ns = 0;
    uint64_t unsampled_ns = 0;
  };

  explicit CpuAudit(const Host& host) : host_(host) {}

  // Without `by_thread`, an engine's samples fall on the threads at random and only their sum can be checked.
  void start(uint64_t interval, bool by_thread, const std::vector<pid_t>& threads);
  void stop();
  bool running() const { return interval_ != 0; }

  void follow(pid_t thread);
  void count_recorded(pid_t thread, uint64_t weight);

  uint64_t next_look() const { return next_look_; }
  // Returns what is new since the last look. Unless it `settles`, it leaves time for samples that are put
  // off.
  Coverage look(bool settles, const std::function<void()>& drain);

 private:
  // In nanoseconds of the thread's clock.
  struct Account {
    uint64_t before = 0;  // The session.
    uint64_t seen = 0;
    uint64_t covered = 0;
    bool ended = false;
  };

  void read_clocks();
  // Records the whole intervals by which `used` exceeds `covered`, if that is more than chance allows.
  uint64_t record_missing(pid_t thread, uint64_t used, uint64_t covered) const;

  const Host& host_;
  uint64_t interval_ = 0;
  bool by_thread_ = false;
  uint64_t started_at_ = 0;
  uint64_t next_look_ = 0;
  std::map<pid_t, Account> accounts_;
  Account process_;  // `covered` is that of the threads that have ended, and what was recorded under none.
};

}  // namespace belay::sources
