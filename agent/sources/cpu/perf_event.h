#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <span>

#include "agent/perf/helper.h"
#include "safety/budget.h"
#include "safety/platform/machine.h"

namespace belay::sources {

// The kernel's cpu-clock event on one thread, which signals that thread each time that a period is used up.
class PerfEvent {
 public:
  static size_t ring_bytes() { return size_t{2} * machine::page_size(); }  // A control page and a data page.
  // A thread that blocks the signal is interrupted at its first period for good.
  static constexpr uint64_t kShortestFirstPeriod = 100'000;
  // They take 2 to 4 MB, which a smaller memlimit needs for the profile.
  static constexpr uint64_t kLeastMemoryForKernelNames = uint64_t{24} << 20;
  static int descriptor_limit();  // The process's.

  // Periods that ended in the same place. `kernel_pcs` is empty for user code.
  struct Overflow {
    uint32_t count = 0;
    size_t depth = 0;
    std::array<uint64_t, 64> pcs;

    std::span<const uint64_t> kernel_pcs() const { return {pcs.data(), depth}; }
  };

  // The event is not yet running. Null on failure, and errno says why.
  static std::unique_ptr<PerfEvent> open(pid_t thread, uint64_t first_period, bool with_kernel,
                                         Budget& budget, int cpu = -1, perf::Helper* helper = nullptr);
  constexpr PerfEvent() = default;  // Belongs to no thread.
  PerfEvent(const PerfEvent&) = delete;
  PerfEvent& operator=(const PerfEvent&) = delete;
  ~PerfEvent();

  // For an event of any kind, with a ring if there is a budget for one. It does not allocate.
  bool adopt(Descriptor opened, pid_t thread, Budget* for_ring);

  int descriptor() const { return descriptor_; }
  pid_t thread() const { return thread_; }
  // Signal-safe. False once the program has closed the descriptor, whose number may be its own by now.
  bool is_ours() const;

  // The first period repeats until the thread has answered, and counts once. PERF_EVENT_IOC_REFRESH would end
  // it after one, but that deadlocks the kernel's timer interrupt on Linux 6.16 and 6.17.
  void start(int signal) const;
  void enable() const;  // For one that has its own way to signal.
  void stop() const;

  // The rest is for the thread's own signal handler.

  void continue_with(uint64_t period);
  // At each signal. The periods that follow are so long on average.
  void vary(uint64_t period, bool is_prompt);
  // Or more than once, since the ring was last emptied.
  bool overflowed_in_kernel() const;
  // Without kernel frames there is no ring, and each signal is one period.
  bool has_ring() const { return ring_ != nullptr; }
  // False when the ring is empty.
  bool take_overflow(Overflow& overflow) const;

 private:
  int descriptor_ = -1;
  uint64_t id_ = 0;
  pid_t thread_ = 0;
  perf_event_mmap_page* ring_ = nullptr;
  Budget* budget_ = nullptr;
  std::atomic<bool> in_first_period_{true};
  std::atomic<uint32_t> prompt_signals_{0};
  std::atomic<int64_t> late_by_{0};
  std::atomic<bool> is_varied_{false};
  std::atomic<uint64_t> first_periods_end_{0};  // A position in the ring.
};

}  // namespace belay::sources
