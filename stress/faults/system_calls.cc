// Stand-ins for libc's functions, which the linker's --wrap puts between a lab library and the real ones.

#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "stress/faults/faults.h"

namespace {

using belay::faults::draw;
using belay::faults::Kind;

bool fails(Kind kind, int error) {
  if (draw(kind) == 0) return false;
  errno = error;
  return true;
}

size_t shortened(size_t size) {
  const uint64_t bits = draw(Kind::kShortWrite);
  return bits == 0 || size == 0 ? size : 1 + ((bits >> 1) % size);
}

}  // namespace

extern "C" {

decltype(mmap) __real_mmap;
decltype(posix_memalign) __real_posix_memalign;
decltype(write) __real_write;
decltype(pwrite) __real_pwrite;
decltype(pread) __real_pread;
decltype(pthread_create) __real_pthread_create;
decltype(syscall) __real_syscall;
decltype(clock_gettime) __real_clock_gettime;

void* __wrap_mmap(void* address, size_t size, int protection, int flags, int descriptor, off_t offset) {
  if (fails(Kind::kExhaustedMemory, ENOMEM)) return MAP_FAILED;
  return __real_mmap(address, size, protection, flags, descriptor, offset);
}

// A thread waits a tenth of a second for each refusal, and there are thousands of calls to each mmap.
int __wrap_posix_memalign(void** block, size_t alignment, size_t size) {
  constexpr size_t kLarge = 64 << 10;
  if (size >= kLarge && draw(Kind::kExhaustedMemory) != 0) return ENOMEM;
  return __real_posix_memalign(block, alignment, size);
}

ssize_t __wrap_write(int descriptor, const void* bytes, size_t size) {
  return fails(Kind::kShortWrite, EINTR) ? -1 : __real_write(descriptor, bytes, shortened(size));
}

ssize_t __wrap_pwrite(int descriptor, const void* bytes, size_t size, off_t offset) {
  if (fails(Kind::kFailedCall, EIO) || fails(Kind::kShortWrite, EINTR)) return -1;
  return __real_pwrite(descriptor, bytes, shortened(size), offset);
}

ssize_t __wrap_pread(int descriptor, void* bytes, size_t size, off_t offset) {
  return fails(Kind::kFailedCall, EIO) ? -1 : __real_pread(descriptor, bytes, size, offset);
}

int __wrap_pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*),
                          void* argument) {
  return draw(Kind::kFailedCall) != 0 ? EAGAIN : __real_pthread_create(thread, attributes, run, argument);
}

// Every source reads the clock on the application's threads, before it enters capture and after.
int __wrap_clock_gettime(clockid_t clock, timespec* time) {
  std::array<char, 16> thread{};
  if (is_wanted(Kind::kWildPointerInSource) && prctl(PR_GET_NAME, thread.data()) == 0 &&
      std::strncmp(thread.data(), "Belay", 5) != 0) {
    stray(Kind::kWildPointerInSource);
  }
  return __real_clock_gettime(clock, time);
}

long __wrap_syscall(long number, long a, long b, long c, long d, long e) {
  if ((number == SYS_perf_event_open || number == SYS_timer_create) && fails(Kind::kFailedCall, EAGAIN))
    return -1;
  return __real_syscall(number, a, b, c, d, e);
}

}  // extern "C"
