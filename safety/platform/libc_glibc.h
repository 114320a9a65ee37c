#pragma once

#include <gnu/libc-version.h>
#include <link.h>

#include <csignal>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace belay::libc {

// For a process that has the other C library's loader, and so cannot load ours.
inline constexpr std::string_view kName = "glibc";
inline constexpr std::string_view kOtherName = "musl, as in Alpine images";
inline constexpr std::string_view kOtherLoader = "ld-musl";

// 32 and 33, as bits of the kernel's mask. No handler's mask has them.
inline constexpr uint64_t kReservedSignals = uint64_t{3} << 31;
// So many pthread keys have their values in the thread itself. Setting any other allocates.
inline constexpr unsigned kKeysWithoutAllocation = 32;

// sigaction, under the name that libjsig does not interpose. Through libjsig a handler lands behind
// HotSpot's, which takes a guarded read of a guard page for a stack overflow. Signal-safe.
extern "C" int direct_sigaction(int signal, const struct sigaction* next,
                                struct sigaction* previous) asm("__sigaction");

// The program's entry in the loader's list.
inline const link_map* first_link() { return _r_debug.r_map; }

// Thread-safe. The text may or may not be in `buffer`.
inline const char* describe_error(int error, char* buffer, size_t size) {
  return strerror_r(error, buffer, size);
}

// In these releases, trying a read-write lock can leave its waiters asleep for good (glibc bug 23844).
inline bool can_try_rwlocks() {
  const char* release = gnu_get_libc_version();
  return strverscmp(release, "2.25") < 0 || strverscmp(release, "2.30") >= 0;
}

inline void set_target_thread(sigevent& event, pid_t thread) { event._sigev_un._tid = thread; }

}  // namespace belay::libc
