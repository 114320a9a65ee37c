#pragma once

#include <atomic>
#include <csignal>
#include <cstdint>
#include <optional>

#include "safety/address.h"

namespace belay {

struct Fault {
  const char* work = nullptr;  // A string literal that names what was abandoned.
  int signal = 0;              // Zero when the work gave up for lack of memory.
  Address pc;
  Address address;
};

// Remembers that our own code faulted, so that it is not run again. Signal-safe.
class Breaker {
 public:
  constexpr Breaker() = default;
  // For work on a mapped file. Whoever cuts the file short causes a SIGBUS there, which is no bug of ours.
  explicit Breaker(AddressRange file) : file_(file) {}

  bool blames_file(const Fault& fault) const {
    return fault.signal == SIGBUS && file_.contains(fault.address);
  }

  void trip(const Fault& fault) {
    if (faults_.fetch_add(1, std::memory_order_relaxed) == 0) {
      first_ = fault;
      described_.store(true, std::memory_order_release);  // Acquired in first_fault.
    }
  }
  void lose_file() { file_lost_.store(true, std::memory_order_relaxed); }

  bool tripped() const { return faults() != 0; }
  bool file_lost() const { return file_lost_.load(std::memory_order_relaxed); }
  uint64_t faults() const { return faults_.load(std::memory_order_relaxed); }
  std::optional<Fault> first_fault() const {
    return described_.load(std::memory_order_acquire) ? std::optional(first_) : std::nullopt;
  }

 private:
  AddressRange file_;
  std::atomic<uint64_t> faults_{0};
  std::atomic<bool> described_{false};
  std::atomic<bool> file_lost_{false};
  Fault first_;
};

}  // namespace belay
