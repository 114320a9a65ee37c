#pragma once

// The threads that are waiting for a lock just now. Lock-free and signal-safe.

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

#include "agent/hotspot/lock_owner.h"

namespace belay::sources {

struct Wait {
  static constexpr size_t kMostNameBytes = 216;

  Wait(hotspot::Lock awaited, std::string_view name, uint32_t waiter_strand = 0)
      : lock(awaited), strand(waiter_strand), name_size(std::min(name.size(), kMostNameBytes)) {
    std::copy_n(name.begin(), name_size, name_bytes.begin());
  }

  std::string_view class_name() const { return {name_bytes.data(), name_size}; }

  hotspot::Lock lock;
  uint32_t strand;
  uint32_t charged_by_look = 0;  // Non-zero for unmounted waiters, whose time the ticks must leave alone.
  size_t name_size;
  std::array<char, kMostNameBytes> name_bytes{};
};

// A wait's key is the time at which it began, which is all that its thread keeps, and which gives its slot.
class Waiters {
 public:
  static constexpr size_t kCapacity = 2048;

  // Returns the key, which may be a few nanoseconds before `began`. Empty when there is no room.
  std::optional<uint64_t> enter(uint64_t began, const Wait& wait) {
    constexpr uint64_t kMostProbes = 256;
    for (uint64_t key = began; key > began - kMostProbes; --key) {
      std::atomic<uint64_t>& slot = keys_[key % kCapacity];
      uint64_t free = kFree;
      if (slot.load() != kFree || !slot.compare_exchange_strong(free, kFilling)) continue;
      const Words words = to_words(wait);
      for (size_t i = 0; i < words.size(); ++i) {
        waits_[key % kCapacity][i].store(words[i], std::memory_order_release);  // Acquired in for_each.
      }
      slot.store(key);
      return key;
    }
    return std::nullopt;
  }

  // Does nothing for a wait that is not here.
  void leave(uint64_t key) { keys_[key % kCapacity].compare_exchange_strong(key, kFree); }

  // For when the ends of some waits may have gone unreported.
  void clear() {
    for (const std::atomic<uint64_t>& slot : keys_) {
      if (const uint64_t key = slot.load(); key > kFilling) leave(key);
    }
  }

  // Until visit(wait) returns false.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (size_t slot = 0; slot < kCapacity; ++slot) {
      const uint64_t key = keys_[slot].load();
      if (key <= kFilling) continue;
      Words words;
      for (size_t i = 0; i < words.size(); ++i) words[i] = waits_[slot][i].load(std::memory_order_acquire);
      if (keys_[slot].load(std::memory_order_relaxed) == key && !visit(std::bit_cast<Wait>(words))) return;
    }
  }

 private:
  static constexpr uint64_t kFree = 0;
  static constexpr uint64_t kFilling = 1;
  static constexpr size_t kWords = sizeof(Wait) / sizeof(uint64_t);
  using Words = std::array<uint64_t, kWords>;

  static Words to_words(const Wait& wait) {
    static_assert(std::has_unique_object_representations_v<Wait>);
    return std::bit_cast<Words>(wait);
  }

  std::array<std::atomic<uint64_t>, kCapacity> keys_{};
  std::array<std::array<std::atomic<uint64_t>, kWords>, kCapacity> waits_{};
};

}  // namespace belay::sources
