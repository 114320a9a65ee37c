#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "agent/resident/native_watch.h"

namespace belay::sources {

// The sampled blocks that have not been freed. It keeps the hooks' filter: a count of the blocks at each
// place. Signal-safe and wait-free.
class UnfreedBlocks {
 public:
  static constexpr size_t kSlots = 32768;

  explicit UnfreedBlocks(resident::NativeMemoryWatch::Filter& filter) : filter_(filter) {}

  // For the thread that has the block. Its slot, or kSlots if there is no room.
  size_t add(uintptr_t address, uint64_t time) {
    remove(address);  // Its last owner's free may have passed no hook.
    const size_t first = first_slot(address);
    for (size_t index = first; index < first + kWays; ++index) {
      uint64_t none = 0;
      if (times_[index].load() != 0 || !times_[index].compare_exchange_strong(none, kChanging)) continue;
      if (!count_in(address)) {
        times_[index].store(0);
        break;
      }
      addresses_[index].store(address);
      times_[index].store(time);
      return index;
    }
    return kSlots;
  }

  // Likewise. The worker may give the slot to another block meanwhile, hence the second look.
  void remove(uintptr_t address) {
    const size_t first = first_slot(address);
    for (size_t index = first; address != 0 && index < first + kWays; ++index) {
      if (addresses_[index].load() != address) continue;
      const uint64_t time = times_[index].load();
      if (addresses_[index].load() == address) release(index, time);
    }
  }

  bool holds(size_t index, uint64_t time) const { return times_[index].load() == time; }

  void release(size_t index, uint64_t time) {
    if (time == 0 || time == kChanging || !times_[index].compare_exchange_strong(time, kChanging)) return;
    --count_at(addresses_[index].exchange(0));
    times_[index].store(0);
  }

  void clear() {
    for (size_t index = 0; index < kSlots; ++index) release(index, times_[index].load());
  }

 private:
  using Watch = resident::NativeMemoryWatch;

  static constexpr int kBucketBits = 11;
  static constexpr size_t kWays = kSlots >> kBucketBits;
  static constexpr uint64_t kChanging = UINT64_MAX;

  static size_t first_slot(uintptr_t address) { return Watch::place_of(address, kBucketBits) * kWays; }
  std::atomic<uint8_t>& count_at(uintptr_t address) { return filter_[Watch::place_in_filter(address)]; }

  // False if the count would overflow, or others keep changing it.
  bool count_in(uintptr_t address) {
    uint8_t count = count_at(address).load();
    for (size_t tries = 0; tries < kWays && count != UINT8_MAX; ++tries) {
      if (count_at(address).compare_exchange_strong(count, count + 1)) return true;
    }
    return false;
  }

  Watch::Filter& filter_;
  std::array<std::atomic<uintptr_t>, kSlots> addresses_{};
  std::array<std::atomic<uint64_t>, kSlots> times_{};  // Whoever makes one kChanging owns the slot.
};

}  // namespace belay::sources
