#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <ctime>

namespace belay {

// Wakes one thread, and takes none of the process's descriptors.
class Bell {
 public:
  // Signal-safe. Only the first ring since the last wait costs a system call. The others write too, or the
  // woken thread could miss what was done before them.
  void ring() {
    if (rung_.exchange(1) == 0) syscall(SYS_futex, &rung_, FUTEX_WAKE_PRIVATE, 1);
  }

  // Whether it rang since the last wait. It may return early; null sets no limit.
  bool wait(const timespec* longest) {
    if (rung_.load() == 0) syscall(SYS_futex, &rung_, FUTEX_WAIT_PRIVATE, 0, longest);
    return rung_.exchange(0) != 0;
  }

 private:
  std::atomic<uint32_t> rung_{0};
};

}  // namespace belay
