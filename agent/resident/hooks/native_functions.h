#pragma once

// The native functions that are hooked, and the state of their hooks.

#include <array>
#include <atomic>
#include <cstdint>

#include "agent/resident/native_watch.h"
#include "safety/address.h"

namespace belay::resident {

struct NativeFunction {
  enum class Shape : uint8_t {
    kSizeFirst,
    kSizeSecond,
    kCalloc,
    kPosixMemalign,
    kRealloc,
    kFree,
    kMap,
    kRemap,
    kUnmap,
    kMutex,
    kRwlock,
  };

  const char* symbol;
  Shape shape;
  // Hooked only where malloc's library has it. The C++ runtime's own operators call malloc and free.
  bool of_allocator = false;
  const char* shown = symbol;
  const char* attempt = nullptr;  // Takes the same lock, if it can without waiting.

  constexpr bool is_lock() const { return shape >= Shape::kMutex; }
};

// Of several that are one function, the first gives the name.
inline constexpr auto kNativeFunctions = [] {
  using enum NativeFunction::Shape;
  const auto of_new = [](const char* symbol) {
    return NativeFunction{symbol, kSizeFirst, true, "operator new"};
  };
  const auto of_free = [](const char* symbol) { return NativeFunction{symbol, kFree, true}; };
  const auto of_lock = [](const char* symbol, NativeFunction::Shape shape, const char* attempt) {
    return NativeFunction{.symbol = symbol, .shape = shape, .attempt = attempt};
  };
  // clang-format off
  return std::to_array<NativeFunction>({
      {"malloc", kSizeFirst}, {"free", kFree}, {"calloc", kCalloc}, {"realloc", kRealloc},
      {"posix_memalign", kPosixMemalign}, {"aligned_alloc", kSizeSecond}, {"memalign", kSizeSecond},
      {"valloc", kSizeFirst}, {"pvalloc", kSizeFirst},
      {"mallocx", kSizeFirst, true}, {"rallocx", kRealloc, true},
      of_free("dallocx"), of_free("sdallocx"), of_free("free_sized"), of_free("free_aligned_sized"),
      of_new("_Znwm"), of_new("_ZnwmRKSt9nothrow_t"),
      of_new("_Znam"), of_new("_ZnamRKSt9nothrow_t"),
      of_new("_ZnwmSt11align_val_t"), of_new("_ZnwmSt11align_val_tRKSt9nothrow_t"),
      of_new("_ZnamSt11align_val_t"), of_new("_ZnamSt11align_val_tRKSt9nothrow_t"),
      of_free("_ZdlPv"), of_free("_ZdlPvm"), of_free("_ZdlPvRKSt9nothrow_t"),
      of_free("_ZdaPv"), of_free("_ZdaPvm"), of_free("_ZdaPvRKSt9nothrow_t"),
      of_free("_ZdlPvSt11align_val_t"), of_free("_ZdlPvmSt11align_val_t"), of_free("_ZdlPvSt11align_val_tRKSt9nothrow_t"),
      of_free("_ZdaPvSt11align_val_t"), of_free("_ZdaPvmSt11align_val_t"), of_free("_ZdaPvSt11align_val_tRKSt9nothrow_t"),
      {"mmap", kMap}, {"mmap64", kMap, false, "mmap"}, {"mremap", kRemap}, {"munmap", kUnmap},
      of_lock("pthread_mutex_lock", kMutex, "pthread_mutex_trylock"),
      of_lock("pthread_mutex_timedlock", kMutex, nullptr),
      of_lock("pthread_mutex_clocklock", kMutex, nullptr),
      of_lock("pthread_rwlock_rdlock", kRwlock, "pthread_rwlock_tryrdlock"),
      of_lock("pthread_rwlock_timedrdlock", kRwlock, nullptr),
      of_lock("pthread_rwlock_clockrdlock", kRwlock, nullptr),
      of_lock("pthread_rwlock_wrlock", kRwlock, "pthread_rwlock_trywrlock"),
      of_lock("pthread_rwlock_timedwrlock", kRwlock, nullptr),
      of_lock("pthread_rwlock_clockwrlock", kRwlock, nullptr),
  });
  // clang-format on
}();

// All but the watches is set before the first call can reach a hook. Arrays go by kNativeFunctions.
struct NativeHooks {
  std::atomic<NativeMemoryWatch*> memory_watch{nullptr};
  std::atomic<const NativeLockWatch*> lock_watch{nullptr};
  std::array<uintptr_t, kNativeFunctions.size()> originals{};
  std::array<uintptr_t, kNativeFunctions.size()> attempts{};  // Where it is zero, every call is timed.
  AddressRange allocator;  // The code of one that replaces the C library's.
};
[[gnu::visibility("hidden")]] extern constinit NativeHooks native_hooks;

uintptr_t hook_of_native_function(size_t row);

}  // namespace belay::resident
