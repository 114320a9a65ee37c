#pragma once

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <new>

#include "safety/platform/machine.h"

namespace belay::sources {

// Tells the process that made it from a child after fork. From Linux 4.14 that takes no system call, since
// the kernel wipes a page for the child. The page is kept for good: a hook can be late by any time.
class ProcessMark {
 public:
  ProcessMark() {
    constexpr int kWipeOnFork = 18;  // Older headers lack its name.
    const size_t size = machine::page_size();
    void* page = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) return;
    // Some emulators accept any advice, and follow none.
    if (madvise(page, size, -1) != 0 && madvise(page, size, kWipeOnFork) == 0) {
      wiped_in_child_ = new (page) bool(true);
    } else {
      munmap(page, size);
    }
  }

  // Signal-safe.
  bool is_current() const {
    return wiped_in_child_ != nullptr ? *wiped_in_child_ : syscall(SYS_getpid) == process_;
  }

 private:
  const pid_t process_ = getpid();
  const bool* wiped_in_child_ = nullptr;
};

}  // namespace belay::sources
