#pragma once

// What was recently put under each key. A key has two places, and a newer one takes an older one's, so the
// table never fills. Lock-free and signal-safe.

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

namespace belay::capture {

// An Entry has the atomics `key` and `version`, which are the table's. The version is odd while the entry is
// written. The other fields are atomics too, which the callers load and store with relaxed order.
template <typename Entry>
class RecentTable {
 public:
  // The region is zeroed, and aligned to a cache line. Its size is a power of two, with room for two entries.
  explicit RecentTable(std::span<std::byte> region)
      : entries_(reinterpret_cast<Entry*>(region.data())),
        shift_(64 - std::countr_zero(region.size() / sizeof(Entry))) {}

  // Calls copy(entry). What that copied may be torn unless this returns true.
  template <typename Copy>
  [[gnu::always_inline]] bool find(uint64_t key, Copy copy) const {
    const size_t home = home_of(key);
    const Entry& entry = entries_[holds(home, key) ? home : home ^ 1];
    const uint32_t version = entry.version.load(std::memory_order_acquire);
    if (entry.key.load(std::memory_order_relaxed) != key || version % 2 != 0 || version == 0) return false;
    copy(entry);
    std::atomic_thread_fence(std::memory_order_acquire);  // Pairs with the fence in put.
    return entry.version.load(std::memory_order_relaxed) == version;
  }

  // Calls fill(entry), unless the entry is being written.
  template <typename Fill>
  void put(uint64_t key, Fill fill) const {
    Entry& entry = entries_[place_for(key)];
    uint32_t version = entry.version.load(std::memory_order_relaxed);
    if (version % 2 != 0 ||
        !entry.version.compare_exchange_strong(version, version + 1, std::memory_order_acquire)) {
      return;
    }
    std::atomic_thread_fence(std::memory_order_release);
    entry.key.store(key, std::memory_order_relaxed);
    fill(entry);
    entry.version.store(version + 2, std::memory_order_release);  // Acquired in find.
  }

 private:
  static_assert(sizeof(Entry) % 64 == 0 && std::has_single_bit(sizeof(Entry)));

  size_t home_of(uint64_t key) const { return (key * 0x9e3779b97f4a7c15) >> shift_; }
  bool holds(size_t place, uint64_t key) const {
    return entries_[place].key.load(std::memory_order_relaxed) == key;
  }

  // When both places are taken, the one that has been written less often.
  size_t place_for(uint64_t key) const {
    const size_t home = home_of(key);
    const size_t other = home ^ 1;
    if (holds(home, key)) return home;
    if (holds(other, key)) return other;
    const auto version_of = [&](size_t place) {
      return entries_[place].version.load(std::memory_order_relaxed);
    };
    return version_of(other) < version_of(home) ? other : home;
  }

  Entry* entries_;
  int shift_;
};

}  // namespace belay::capture
