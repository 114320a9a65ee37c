#pragma once

#include <map>
#include <vector>

#include "agent/sources/source.h"

namespace belay::sources {

// Looks at the machine's processes once a period, and records those that use much CPU or memory. A sample
// weighs the CPU time since its process's last one.
class Processes final : public Source {
 public:
  explicit Processes(const Host& host) : Source(host, {Metric::kProc}) {}

  Status start(const SamplingSettings& settings) override;
  void stop() override;
  bool needs_jvm() const override { return false; }
  Report describe(Metric /*metric*/) const override { return {.engine = "procfs", .interval = period_}; }
  uint64_t next_tick() const override { return unseen_.empty() ? next_round_ : 0; }
  void tick(uint64_t now) override;
  void settle(bool last) override;

 private:
  struct Seen {
    uint64_t started = 0;  // It tells processes with the same id apart.
    uint64_t cpu = 0;
    uint64_t time = 0;  // Like `started`, since the boot.
  };

  void begin_round();
  void look_at_some(size_t most);
  void look_at(pid_t pid);

  uint64_t period_ = 0;
  uint64_t next_round_ = 0;
  uint64_t began_ = 0;         // Since the boot.
  std::vector<pid_t> unseen_;  // In this round.
  std::map<pid_t, Seen> seen_;
};

}  // namespace belay::sources
