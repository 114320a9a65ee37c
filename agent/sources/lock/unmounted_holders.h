#pragma once

#include <optional>

#include "agent/hotspot/lock_owner.h"
#include "agent/sources/virtual/virtual_threads.h"

namespace belay::sources {

// Finds and reads the holder of a lock when that is a virtual thread with no carrier. For the worker.
class UnmountedHolders {
 public:
  enum class Outcome : uint8_t { kRead, kNotFound, kMoving, kTryLater };

  UnmountedHolders(const Host& host, VirtualThreads& threads) : host_(host), threads_(threads) {}

  Outcome read(const hotspot::Lock& lock, const hotspot::LockOwner& owner);
  // Of the last that was read.
  const capture::StoppedStack& stack() const { return stack_; }
  const Context* context() const { return context_ ? &*context_ : nullptr; }
  void forget();

 private:
  bool read_at(const std::function<Address()>& holder);
  LocalRef search(const hotspot::LockOwner& owner);

  const Host& host_;
  VirtualThreads& threads_;
  capture::StoppedStack stack_;
  std::optional<Context> context_;
  std::vector<jweak> recent_;  // Holders of monitors, the latest last.
  uint64_t next_search_ = 0;
};

}  // namespace belay::sources
