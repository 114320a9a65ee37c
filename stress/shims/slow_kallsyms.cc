// Preloaded, this makes the reading of /proc/kallsyms take 1.5 s longer, and says so once.

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>

namespace {

// The kernel gives a page at each read.
constexpr int kSlowReads = 750;
constexpr useconds_t kMicrosPerRead = 2000;

std::atomic<int> reads{0};

bool is_kallsyms(int descriptor) {
  std::array<char, 32> link{};
  std::array<char, 32> path{};
  std::snprintf(link.data(), link.size(), "/proc/self/fd/%d", descriptor);
  return readlink(link.data(), path.data(), path.size() - 1) > 0 &&
         std::strcmp(path.data(), "/proc/kallsyms") == 0;
}

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved names.
extern "C" ssize_t read(int descriptor, void* bytes, size_t size) {
  if (reads < kSlowReads && is_kallsyms(descriptor)) {
    usleep(kMicrosPerRead);
    if (++reads == kSlowReads) std::fputs("kallsyms was slow\n", stderr);
  }
  return syscall(SYS_read, descriptor, bytes, size);
}
