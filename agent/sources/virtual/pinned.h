#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "agent/sources/safepoints.h"
#include "agent/sources/source.h"
#include "agent/sources/virtual/accrual.h"
#include "agent/sources/virtual/virtual_threads.h"

namespace belay::sources {

// Looks for virtual threads that wait for a monitor, are parked or are in Object.wait, and have kept their
// carrier.
class Pinned final : public Source {
 public:
  Pinned(const Host& host, const VirtualThreads& threads, const Safepoints& safepoints)
      : Source(host, {Metric::kPinned}), threads_(threads), safepoints_(safepoints) {}

  Status start(const SamplingSettings& settings) override;
  void stop() override { pins_.clear(); }
  Report describe(Metric metric) const override;
  bool goes_on(const SamplingSettings& /*before*/, const SamplingSettings& /*after*/) override {
    return true;
  }
  uint64_t next_tick() const override { return next_look_; }
  void tick(uint64_t now) override;
  void settle(bool last) override;
  void commit_kept_stacks() override;
  void forget_stacks() override { pins_.clear(); }

 private:
  struct Pin {
    uint64_t cpu_time;  // The carrier's, when the rest was read.
    capture::StoppedStack stack;
    std::optional<Context> context;
    std::string_view reason;
    Accrual time;
  };

  void visit(const hotspot::JavaThread& carrier, const Look& look);
  std::string_view reason_for(const hotspot::JavaThread& carrier, const capture::StoppedStack& stack) const;
  void commit(pid_t carrier, Pin& pin) const;

  const VirtualThreads& threads_;
  const Safepoints& safepoints_;
  std::map<pid_t, Pin> pins_;
  uint64_t last_look_ = 0;
  uint64_t next_look_ = 0;
};

}  // namespace belay::sources
