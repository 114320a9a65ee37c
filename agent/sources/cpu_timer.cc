#include "agent/sources/cpu_timer.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "agent/sources/tasks.h"
#include "safety/platform/libc.h"

// The system calls are made directly, because before glibc 2.34 their wrappers are in a library of their own.

namespace belay::sources {

uint64_t kernel_tick() {
  timespec resolution{};
  clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
  return resolution.tv_nsec;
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
