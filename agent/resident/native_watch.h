#pragma once

// What the hooks on native functions share with a backend. Like tables.h, this is a released interface.
//
// A hook can run anywhere: under the loader's or the JVM's locks, in a signal handler, as a thread ends, in a
// child after fork. So the functions here must be signal-safe. The hook keeps errno.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "safety/platform/machine.h"

namespace belay::resident {

struct NativeCall {
  const char* function;
  machine::Cursor caller;
};

struct NativeMemoryWatch {
  // One for each thread, but for chance. Threads that share one may lose each other's updates.
  struct alignas(64) Countdown {
    std::atomic<uint64_t> left;  // An allocation of fewer bytes only takes them off.
    std::atomic<uint64_t> random;
    std::atomic<uint64_t> busy_until;
  };
  // One that has reached its countdown, which the backend sets again.
  struct Allocation {
    NativeCall call;
    Countdown* countdown;
    uintptr_t address;  // Zero if it failed, or was the allocator's own.
    uint64_t size;
    bool is_mapping;
  };

  static constexpr int kCountdownBits = 11;
  static constexpr int kFilterBits = 15;
  using Filter = std::array<std::atomic<uint8_t>, size_t{1} << kFilterBits>;

  static size_t place_of(uintptr_t word, int bits) { return (word * 0x9e3779b97f4a7c15) >> (64 - bits); }
  // Every free reads the filter. The blocks of 4 KB share a cache line of it, so that it crowds out little.
  static size_t place_in_filter(uintptr_t address) {
    return place_of(address >> 12, kFilterBits) ^ ((address >> 6) % 64);
  }

  void* context;
  void (*on_allocated)(void* context, const Allocation* allocation);
  // These two come first, since afterwards another thread may have the address.
  void (*on_freeing)(void* context, uintptr_t address);
  bool (*on_unmapping)(void* context, uintptr_t address, uint64_t size);  // True if it was followed.

  std::array<Countdown, size_t{1} << kCountdownBits> countdowns;
  Filter filter;  // on_freeing is called only where this is not zero at the address's place.
};

struct NativeLockWatch {
  void* context;
  // After a call that may have had to wait, whatever came of it. `began` is on CLOCK_MONOTONIC.
  void (*on_waited)(void* context, const NativeCall* call, uint64_t began);
};

}  // namespace belay::resident
