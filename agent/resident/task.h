#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace belay::resident {

// The kernel's id of the calling thread. Signal-safe.
inline pid_t current_task() { return static_cast<pid_t>(syscall(SYS_gettid)); }

// Also true once the id has gone to another process. Sets errno to ESRCH if so.
inline bool has_ended(pid_t task) {
  return syscall(SYS_tgkill, syscall(SYS_getpid), task, 0) != 0 && errno == ESRCH;
}

}  // namespace belay::resident
