#pragma once

#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <optional>
#include <utility>

#include "agent/resident/clock.h"
#include "agent/resident/tables.h"
#include "safety/address.h"
#include "safety/result.h"

namespace belay::sources {

// The time between two of the scheduler's ticks, in nanoseconds.
uint64_t kernel_tick();

// A timer on one thread's CPU clock, which signals that thread. The kernel checks it at a scheduler tick and
// sends the signal on the way back to user code, so it does not interrupt a system call.
class CpuTimer {
 public:
  // A timer that is due at once fires from the call that sets it, and so could interrupt a system call after
  // all.
  static constexpr uint64_t kSoonest = 20'000;

  // The signal's si_value is the cookie. On failure errno says why.
  static std::optional<CpuTimer> create(pid_t thread, int signal, void* cookie);

  CpuTimer(CpuTimer&& other) noexcept : id_(std::exchange(other.id_, kNone)) {}
  CpuTimer& operator=(CpuTimer&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~CpuTimer();

  // In nanoseconds of the thread's CPU time. With no interval it fires once, and with neither never.
  // Signal-safe.
  void set(uint64_t first, uint64_t interval = 0) const {
    const itimerspec times{.it_interval = resident::to_timespec(interval),
                           .it_value = resident::to_timespec(first)};
    syscall(SYS_timer_settime, id_, 0, &times, nullptr);
  }

 private:
  static constexpr int kNone = -1;

  explicit CpuTimer(int id) : id_(id) {}

  int id_;
};

// Claims `wanted`, even from another owner; or, if that is zero, a signal that cannot end the process.
// Sources can share one: each timer's signal is queued by itself, and carries a cookie.
Result<int> choose_signal(const resident::ResidentTable& resident, int wanted);

// Whether the signal is from a timer whose cookie is one of these. Signal-safe.
bool is_timer_of(const auto& cookies, const siginfo_t& info) {
  const AddressRange range{Address::of(cookies.begin()), Address::of(cookies.end())};
  return info.si_code == SI_TIMER && range.contains(Address::of(info.si_value.sival_ptr));
}

}  // namespace belay::sources
