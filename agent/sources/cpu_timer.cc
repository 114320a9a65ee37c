#include "agent/sources/cpu_timer.h"

#include "agent/plumbing/formatted.h"
#include "agent/sources/tasks.h"
#include "safety/platform/libc.h"

// The system calls are made directly, because before glibc 2.34 their wrappers are in a library of their own.

namespace belay::sources {

uint64_t kernel_tick() {
  timespec resolution{};
  clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
  return resolution.tv_nsec;
}

// These two are ignored by default, so a library that resets them does no harm. SIGURG is never shared: its
// owner may be Go, which sends it to one thread and waits, and the kernel drops it if ours is pending there.
// SIGWINCH comes to the whole process, and so never merges with ours.
Result<int> choose_signal(const resident::ResidentTable& resident, int wanted) {
  if (wanted == 0 && resident.claim_signal(SIGURG, false)) return SIGURG;
  const int signal = wanted != 0 ? wanted : SIGWINCH;
  if (resident.claim_signal(signal, true)) return signal;
  return Error{formatted("Signal {} cannot be used for sampling in this process", signal)};
}

std::optional<CpuTimer> CpuTimer::create(pid_t thread, int signal, void* cookie) {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = signal;
  event.sigev_value.sival_ptr = cookie;
  libc::set_target_thread(event, thread);
  int id = kNone;
  if (syscall(SYS_timer_create, cpu_clock_of(thread), &event, &id) != 0) return std::nullopt;
  return CpuTimer(id);
}

CpuTimer::~CpuTimer() {
  if (id_ != kNone) syscall(SYS_timer_delete, id_);
}

}  // namespace belay::sources
