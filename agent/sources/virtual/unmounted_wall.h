#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "agent/sources/host.h"
#include "agent/sources/virtual/accrual.h"

namespace belay::sources {

// Where an unmounted thread was found. Looks that find it there again share one.
struct Repose {
  capture::StoppedStack stack;
  std::optional<Context> context;

  bool in_span() const { return context && context->in_span; }
};

// `repose` is null if it has been forgotten.
void record_unmounted(const Host& host, const capture::Sample& sample, const Repose* repose);

// Turns looks at unmounted threads into wall-clock samples. For the worker.
class UnmountedWall {
 public:
  UnmountedWall(const Host& host, uint64_t interval) : host_(host), interval_(interval) {}

  void see(const Look& look, uint64_t id, double share, std::shared_ptr<const Repose> repose,
           record::ThreadState state);
  // In place of those, while the JVM is at a safepoint and the heap cannot be read.
  void see_pause(const Look& look, std::string_view safepoint, size_t most_spans);
  void end_look(const Look& look);
  void commit_all(bool ended);
  void forget_stacks();

 private:
  struct Stay {
    std::shared_ptr<const Repose> repose;  // Null until it has been read in this generation.
    record::ThreadState state;
    Accrual time;
  };

  void commit(Stay& stay, bool ended);

  const Host& host_;
  uint64_t interval_;
  uint64_t draws_ = 0;
  std::unordered_map<uint64_t, Stay> stays_;  // By the thread's id.
};

}  // namespace belay::sources
