#pragma once

#include <array>
#include <atomic>
#include <csignal>
#include <optional>

#include "agent/sources/cpu_timer.h"

namespace belay::sources {

// The CPU timers that new threads set for themselves, so that none waits for the worker.
//
// A timer fires only at a kernel tick, so the time after a thread's last tick can never be sampled on it. A
// thread that ends hands that remainder to one that begins, whose first sample comes so much sooner. So short
// threads are sampled as if they were one long one. Without a remainder, a thread draws one at random.
class NewbornTimers {
 public:
  // On the thread concerned, under a pin, while samples are admitted.
  void on_birth(pid_t thread);
  void on_death(pid_t thread);

  // Signal-safe.
  bool owns(const siginfo_t& info) const { return is_timer_of(slots_, info); }
  bool has(pid_t thread) { return find(thread) != nullptr; }
  // How many intervals the calling thread's signal stands for.
  uint32_t take_due(pid_t thread, const siginfo_t& info);

  // For the worker.
  void start(uint64_t interval, int signal);
  // Once no thread is in the others.
  void stop();
  // For one that ended without on_death.
  void remove(pid_t thread);

 private:
  static constexpr size_t kProbes = 16;
  static constexpr pid_t kBeingFreed = -1;

  // Only the thread itself uses the rest, until whoever frees the slot has swapped `thread`.
  struct Slot {
    std::atomic<pid_t> thread{0};
    std::optional<CpuTimer> timer;
    uint64_t inherited = 0;
    std::atomic<uint64_t> intervals{0};  // That have come due.
  };

  Slot& probe(pid_t thread, size_t attempt) {
    return slots_[((static_cast<size_t>(thread) * kProbes / 2) + attempt) % slots_.size()];
  }
  Slot* find(pid_t thread);
  Slot* claim(pid_t thread);
  static void free(Slot& slot, pid_t thread);
  uint64_t inherit(pid_t thread);
  void bequeath(uint64_t remainder);

  std::atomic<uint64_t> interval_{0};
  std::atomic<uint64_t> tick_{0};
  std::atomic<int> signal_{0};
  std::array<Slot, 2039> slots_;
  std::array<std::atomic<uint64_t>, 256> remainders_{};  // Zero for none.
};

}  // namespace belay::sources
