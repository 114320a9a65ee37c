#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "safety/hash.h"

namespace belay::profile {

// A map for lookups by the million: one mostly reads a single cache line, and keys that count up lie side by
// side. Unlike a DenseMap it keeps no order, and grows by copying. No Value that is added may be false.
template <size_t kWords, typename Value>
class FlatMap {
 public:
  using Key = std::array<uint64_t, kWords>;

  // Valid until the next `add`.
  const Value* find(const Key& key) const {
    const Value* value = entries_.empty() ? nullptr : &entries_[slot_of(key)].value;
    return value != nullptr && *value ? value : nullptr;
  }
  // Where `find` will look first, for the caller to prefetch: GCC drops a call that does only that.
  const void* first_place(const Key& key) const {
    return entries_.empty() ? nullptr : &entries_[first_slot(key, hash_of(key)) & (entries_.size() - 1)];
  }

  // A key that has a value keeps it.
  void add(const Key& key, const Value& value) {
    if (size_ * 4 >= entries_.size() * 3) grow();
    Entry& entry = entries_[slot_of(key)];
    if (entry.value) return;
    entry = {key, value};
    ++size_;
  }

 private:
  struct Entry {
    Key key;
    Value value;
  };
  static constexpr uint64_t kSideBySide = 64;

  static uint64_t hash_of(const Key& key) {
    uint64_t hash = hash_word(0, key[0] / kSideBySide);
    for (size_t i = 1; i < kWords; ++i) hash = hash_word(hash, key[i]);
    return hash;
  }
  static size_t first_slot(const Key& key, uint64_t hash) { return hash + (key[0] % kSideBySide); }

  // A run of keys that meets another jumps as one, where probing slot by slot would crawl along it.
  size_t slot_of(const Key& key) const {
    const uint64_t hash = hash_of(key);
    const size_t mask = entries_.size() - 1;
    for (size_t slot = first_slot(key, hash);; slot += (hash >> 32) | 1) {
      const Entry& entry = entries_[slot & mask];
      uint64_t difference = 0;
      for (size_t i = 0; i < kWords; ++i) difference |= entry.key[i] ^ key[i];
      if (difference == 0 || !entry.value) return slot & mask;
    }
  }

  void grow() {
    const size_t slots = entries_.empty() ? 8 : 2 * entries_.size();
    for (const Entry& entry : std::exchange(entries_, std::vector<Entry>(slots))) {
      if (entry.value) entries_[slot_of(entry.key)] = entry;
    }
  }

  std::vector<Entry> entries_;
  size_t size_ = 0;
};

}  // namespace belay::profile
