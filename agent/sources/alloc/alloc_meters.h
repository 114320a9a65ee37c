#pragma once

// What the allocation source keeps for each Java thread. Positions are values of the thread's count of
// allocated bytes. Signal-safe.

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "agent/hotspot/vm.h"
#include "agent/sources/source.h"
#include "safety/hash.h"

namespace belay::sources {

// Each byte before it has had its chance of a sample, or is sure to get it, or has been counted as missed.
struct Frontier {
  uint64_t position : 63 = 0;
  uint64_t is_sample_point : 1 = 0;  // The object that holds this byte is to be sampled.

  // For a thread whose next sample is of the JVM's choosing.
  static constexpr Frontier left_to_jvm() { return {.position = INT64_MAX}; }
  bool operator==(const Frontier&) const = default;
};

// Its thread writes it and the worker empties it. All of it is atomic, since a callback can outlast a
// session.
struct Meter {
  std::atomic<Frontier> frontier;
  std::atomic<uint64_t> owed{0};        // Bytes that wait for a later sample to stand for them.
  std::atomic<uint64_t> missed{0};      // Bytes that no sample will stand for.
  std::atomic<uint64_t> sampled{0};     // The weight of the samples that were attempted.
  std::atomic<uint64_t> audited{0};     // A position.
  std::atomic<uint64_t> last{0};        // The position at which the thread ended.
  std::atomic<uint64_t> buffer_end{0};  // On JDK 8, the position at which its buffer is full.
  std::atomic<pid_t> thread{0};
  std::atomic<uint32_t> stride{1};               // The intervals for which its sample point stands.
  std::array<std::atomic<uint32_t>, 2> sizes{};  // Each way of sampling has its own use for them.
};

// The address is zero on any other kind of thread.
inline hotspot::JavaThread calling_thread(const hotspot::Vm& vm) {
  hotspot::Reader<SafeAccess> read;
  const Address address = vm.current_java_thread();
  if (!address) return {};
  return {.address = address,
          .id = read.i32(read.word(address + vm.layout().thread.os_thread) + vm.layout().thread.kernel_id)};
}

class Meters {
 public:
  static constexpr size_t kSlots = 8192;

  // While they are closed, threads have none and take no samples.
  bool open() const { return open_.load(); }
  void set_open(bool open) { open_.store(open); }

  Meter* find(const hotspot::JavaThread& thread) {
    const size_t slot = slot_of(thread);
    return slot == kSlots ? nullptr : &meters_[slot];
  }

  // Null when there is no room.
  Meter* add(const hotspot::JavaThread& thread, uint64_t position, Frontier frontier) {
    for (size_t probe = 0; probe < kProbes; ++probe) {
      const size_t slot = (home_of(thread.id) + probe) % kSlots;
      if (uintptr_t free = kFree; !keys_[slot].compare_exchange_strong(free, kTaken)) continue;
      Meter& meter = meters_[slot];
      meter.frontier = frontier;
      meter.owed = meter.missed = meter.sampled = 0;
      meter.audited = meter.last = meter.buffer_end = position;
      meter.thread = thread.id;
      meter.stride = 1;
      for (auto& size : meter.sizes) size = 0;
      keys_[slot].store(thread.address.value());
      return &meter;
    }
    overflowed_.store(true);
    return nullptr;
  }

  // The meter waits for the worker.
  void end(const hotspot::JavaThread& thread, uint64_t position) {
    const size_t slot = slot_of(thread);
    if (slot == kSlots) return;
    meters_[slot].last.store(position);
    uintptr_t key = thread.address.value();
    keys_[slot].compare_exchange_strong(key, kEnded);
  }

  // For the worker. Calls visit(meter, its JavaThread), with zero for a thread that has ended, and frees the
  // meter if that returns false.
  template <typename Visit>
  void sweep(Visit visit) {
    for (size_t slot = 0; slot < kSlots; ++slot) {
      uintptr_t key = keys_[slot].load();
      if (key == kFree || key == kTaken) continue;
      if (!visit(meters_[slot], key == kEnded ? Address() : Address(key)))
        keys_[slot].compare_exchange_strong(key, kFree);
    }
  }
  bool take_overflowed() { return overflowed_.exchange(false); }

 private:
  static constexpr size_t kProbes = 64;
  static constexpr uintptr_t kFree = 0;
  static constexpr uintptr_t kTaken = 1;
  static constexpr uintptr_t kEnded = 2;

  // By id, since one thread after another can have the same address.
  static size_t home_of(pid_t thread) { return hash_word(0, static_cast<uint64_t>(thread)) % kSlots; }

  size_t slot_of(const hotspot::JavaThread& thread) const {
    for (size_t probe = 0; thread.address && probe < kProbes; ++probe) {
      const size_t slot = (home_of(thread.id) + probe) % kSlots;
      if (keys_[slot].load() == thread.address.value() && meters_[slot].thread.load() == thread.id)
        return slot;
    }
    return kSlots;
  }

  std::atomic<bool> open_{false};
  std::atomic<bool> overflowed_{false};
  std::array<std::atomic<uintptr_t>, kSlots> keys_{};
  std::array<Meter, kSlots> meters_;
};

}  // namespace belay::sources
