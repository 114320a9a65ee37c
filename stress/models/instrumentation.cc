// The models are compiled for ThreadSanitizer, so each of their memory accesses is a call. These take the
// place of its runtime, and of the C library's functions that the linker is told to wrap.

#include <linux/futex.h>
#include <sys/syscall.h>

#include <array>

#include "stress/models/checker.h"

namespace belay::models {
namespace {

// `order` is a std::memory_order.
Site site_of(const void* return_address, Operation operation, int order) {
  constexpr std::array<uint8_t, 6> kGuarantees = {
      0, kAcquire, kAcquire, kRelease, kAcquire | kRelease, kAcquire | kRelease | kTotalOrder};
  const int meaningless = operation == Operation::kLoad    ? kRelease
                          : operation == Operation::kStore ? kAcquire
                                                           : 0;
  return {reinterpret_cast<uintptr_t>(return_address) - 1, operation,
          static_cast<uint8_t>(kGuarantees[order] & ~meaningless)};
}

template <typename T>
bool compare_exchange(Site site, volatile T* address, T* expected, T value, int failure_order) {
  const T wanted = *expected;
  *expected = update(
      site, address, sizeof(T),
      [&](T old) { return old == wanted ? std::optional<uint64_t>(value) : std::nullopt; },
      site_of(nullptr, Operation::kLoad, failure_order).order);
  return *expected == wanted;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SITE(operation) site_of(__builtin_return_address(0), Operation::operation, order)

#define UPDATE(bits, name, result)                                                                       \
  uint##bits##_t __tsan_atomic##bits##_##name(volatile void* address, uint##bits##_t value, int order) { \
    return update(SITE(kUpdate), address, bits / 8,                                                      \
                  [&]([[maybe_unused]] uint64_t old) { return static_cast<uint##bits##_t>(result); });   \
  }

#define COMPARE_EXCHANGE(bits, strength)                                                            \
  bool __tsan_atomic##bits##_compare_exchange_##strength(                                           \
      volatile void* address, void* expected, uint##bits##_t value, int order, int failure_order) { \
    return compare_exchange(SITE(kUpdate), static_cast<volatile uint##bits##_t*>(address),          \
                            static_cast<uint##bits##_t*>(expected), value, failure_order);          \
  }

#define ACCESSES(bits, bytes)                                                                 \
  void __tsan_read##bytes(void* address) { note_plain_access(address, bytes, false); }        \
  void __tsan_write##bytes(void* address) { note_plain_access(address, bytes, true); }        \
  uint##bits##_t __tsan_atomic##bits##_load(const volatile void* address, int order) {        \
    return load(SITE(kLoad), address, bytes);                                                 \
  }                                                                                           \
  void __tsan_atomic##bits##_store(volatile void* address, uint##bits##_t value, int order) { \
    store(SITE(kStore), address, bytes, value);                                               \
  }                                                                                           \
  UPDATE(bits, exchange, value)                                                               \
  UPDATE(bits, fetch_add, old + value)                                                        \
  UPDATE(bits, fetch_sub, old - value)                                                        \
  UPDATE(bits, fetch_and, (old & value))                                                      \
  UPDATE(bits, fetch_or, old | value)                                                         \
  COMPARE_EXCHANGE(bits, strong)                                                              \
  COMPARE_EXCHANGE(bits, weak)
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {

ACCESSES(8, 1)
ACCESSES(16, 2)
ACCESSES(32, 4)
ACCESSES(64, 8)

void __tsan_init() {}
void __tsan_atomic_thread_fence(int order) { fence(SITE(kFence)); }
void __tsan_read16(void* address) { note_plain_access(address, 16, false); }
void __tsan_write16(void* address) { note_plain_access(address, 16, true); }
void __tsan_read_range(void* address, size_t size) { note_plain_access(address, size, false); }
void __tsan_write_range(void* address, size_t size) { note_plain_access(address, size, true); }
void __tsan_vptr_update(void* address, void* /*table*/) { __tsan_write8(address); }

void* __real_memmove(void* to, const void* from, size_t size);
void* __wrap_memmove(void* to, const void* from, size_t size) {
  note_plain_access(from, size, false);
  note_plain_access(to, size, true);
  return __real_memmove(to, from, size);
}
void* __wrap_memcpy(void* to, const void* from, size_t size) { return __wrap_memmove(to, from, size); }

// The only other call that a model makes sets the signal mask.
long __wrap_syscall(long number, const uint32_t* word, int operation, uint32_t value) {
  if (number == SYS_futex) operation == FUTEX_WAIT_PRIVATE ? futex_wait(word, value) : futex_wake(word);
  return 0;
}

}  // extern "C"

}  // namespace belay::models
