#pragma once

// Signal actions as the kernel has them. Signal-safe.

#include <cerrno>
#include <csignal>

#include "safety/platform/libc.h"

namespace belay::resident {

using Handler = void (*)(int, siginfo_t*, void*);

inline struct sigaction current_action(int signal) {
  struct sigaction action{};
  libc::direct_sigaction(signal, nullptr, &action);
  return action;
}

inline bool has_handler(const struct sigaction& action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

// While one of our handlers runs, only a fault may interrupt it: a blocked fault kills the process. SIGTRAP
// waits, since perf events send it.
inline sigset_t all_but_faults() {
  sigset_t mask;
  sigfillset(&mask);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&mask, fault);
  return mask;
}

class ErrnoGuard {
 public:
  ErrnoGuard() = default;
  ErrnoGuard(const ErrnoGuard&) = delete;
  ErrnoGuard& operator=(const ErrnoGuard&) = delete;
  ~ErrnoGuard() { errno = saved_; }

 private:
  int saved_ = errno;
};

}  // namespace belay::resident
