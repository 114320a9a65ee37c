// Preloaded, this spoils posix_memalign, which the profiler uses and the JVM does not. The file that
// $BAD_HEAP names says how, for as long as it exists:
//
//   empty        every call fails
//   N THREAD     the Nth call by a thread of that name gives memory that cannot be touched

#include <fcntl.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <dlfcn.h>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace {

constexpr uintptr_t kWild = 0xbad0;
std::atomic<long> calls;

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved names.
extern "C" {

int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  const int file = open(std::getenv("BAD_HEAP"), O_RDONLY | O_CLOEXEC);
  if (file >= 0) {
    std::array<char, 64> order{};
    std::array<char, 16> thread{};
    const bool has_order = read(file, order.data(), order.size() - 1) > 0;
    close(file);
    if (has_order && std::strcmp(order.data(), "empty") == 0) return ENOMEM;
    prctl(PR_GET_NAME, thread.data());
    char* name = nullptr;
    const long wanted = std::strtol(order.data(), &name, 10);
    if (has_order && std::strcmp(name + 1, thread.data()) == 0 && ++calls == wanted) {
      *block = reinterpret_cast<void*>(kWild);
      return 0;
    }
  }
  *block = memalign(alignment, size);
  return *block == nullptr ? ENOMEM : 0;
}

size_t malloc_usable_size(void* block) noexcept {
  static std::atomic<size_t (*)(void*)> real;
  if (real == nullptr) real = reinterpret_cast<size_t (*)(void*)>(dlsym(RTLD_NEXT, "malloc_usable_size"));
  return reinterpret_cast<uintptr_t>(block) == kWild ? 0 : real.load()(block);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
