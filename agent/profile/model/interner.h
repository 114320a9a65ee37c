#pragma once

// Tables that give each distinct value a small number. They grow in small blocks, never by copying it all. A
// copy shares those blocks, and builds its own index if it ever needs one.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <deque>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "agent/profile/model/blocks.h"
#include "safety/hash.h"

namespace belay::profile {

// Id 0 is always T{}, and ids count up from there. T is a string_view or has no padding.
template <typename T>
class Interner {
 public:
  Interner() { values_.push_back(T{}); }
  Interner(const Interner& other) : values_(other.values_) {}
  Interner(Interner&&) = default;
  Interner& operator=(const Interner&) = delete;
  Interner& operator=(Interner&&) = default;
  ~Interner() = default;

  std::optional<uint32_t> find(const T& value) const {
    if (slots_.empty()) build_index();
    const uint32_t entry = slots_[slot_of(value)];
    return entry == 0 ? std::nullopt : std::optional(entry - 1);
  }

  uint32_t intern(const T& value) {
    if (size_t{size()} * 4 >= slots_.size() * 3) build_index();
    uint32_t& entry = slots_[slot_of(value)];
    if (entry == 0) {
      values_.push_back(value);
      entry = size();
    }
    return entry - 1;
  }

  const T& operator[](uint32_t id) const { return values_[id]; }
  uint32_t size() const { return values_.size(); }
  // With the index that it has, or will have once it is used.
  size_t bytes() const { return values_.bytes() + (slots_needed() * sizeof(uint32_t)); }

  // Keeps what change(id, value) returns, if anything, in the same order. The results must differ.
  template <typename Change>
  void rewrite(Change change) {
    slots_ = std::vector<uint32_t>();
    std::exchange(values_, {}).consume([&](uint32_t id, const T& value) {
      if (const std::optional<T> kept = change(id, value)) values_.push_back(*kept);
    });
  }

 private:
  static std::string_view bytes_of(const T& value) {
    if constexpr (std::is_same_v<T, std::string_view>) {
      return value;
    } else {
      static_assert(std::has_unique_object_representations_v<T>);
      return {reinterpret_cast<const char*>(&value), sizeof value};
    }
  }

  static size_t hash_of(const T& value) {
    if constexpr (std::is_same_v<T, std::string_view>) {
      return std::hash<T>{}(value);
    } else {
      std::array<uint64_t, (sizeof value + 7) / 8> words{};
      std::memcpy(words.data(), &value, sizeof value);
      return std::accumulate(words.begin(), words.end(), uint64_t{0}, hash_word);
    }
  }

  size_t slot_of(const T& value) const {
    const size_t mask = slots_.size() - 1;
    size_t slot = hash_of(value) & mask;
    while (slots_[slot] != 0 && bytes_of(values_[slots_[slot] - 1]) != bytes_of(value)) {
      slot = (slot + 1) & mask;
    }
    return slot;
  }

  size_t slots_needed() const { return std::max<size_t>(16, std::bit_ceil((size_t{size()} * 4 / 3) + 1)); }

  void build_index() const {
    slots_ = std::vector<uint32_t>();  // Freed first, so that the two never add up.
    slots_.resize(slots_needed());
    // The worker waits for this, so it compares no values, and asks for each slot well before it needs it.
    constexpr uint32_t kAhead = 16;
    const size_t mask = slots_.size() - 1;
    for (uint32_t id = 0; id < size(); ++id) {
      if (id + kAhead < size()) __builtin_prefetch(&slots_[hash_of(values_[id + kAhead]) & mask]);
      size_t slot = hash_of(values_[id]) & mask;
      while (slots_[slot] != 0) slot = (slot + 1) & mask;
      slots_[slot] = id + 1;
    }
  }

  Blocks<T> values_;
  mutable std::vector<uint32_t> slots_;  // An id plus one; zero when free.
};

// A map whose entries stay in the order of their first use. The entry for Key{} always exists.
template <typename Key, typename Value>
class DenseMap {
 public:
  Value& operator[](const Key& key) {
    const uint32_t index = keys_.intern(key);
    if (index == values_.size()) values_.emplace_back();
    return values_[index];
  }
  Value* find(const Key& key) {
    const auto index = keys_.find(key);
    return index ? &values_[*index] : nullptr;
  }

  uint32_t size() const { return keys_.size(); }
  const Key& key(uint32_t index) const { return keys_[index]; }
  const Value& value(uint32_t index) const { return values_[index]; }
  size_t bytes() const { return keys_.bytes() + (values_.size() * sizeof(Value)); }

 private:
  Interner<Key> keys_;
  std::deque<Value> values_ = std::deque<Value>(1);
};

// An Interner that keeps a copy of each text.
class StringTable {
 public:
  StringTable() = default;
  StringTable(const StringTable& other)
      : views_(other.views_), blocks_(other.blocks_), text_bytes_(other.text_bytes_) {}
  StringTable(StringTable&&) = default;
  StringTable& operator=(const StringTable&) = delete;
  StringTable& operator=(StringTable&&) = default;
  ~StringTable() = default;

  std::optional<uint32_t> find(std::string_view text) const { return views_.find(text); }
  uint32_t intern(std::string_view text);
  std::string_view operator[](uint32_t id) const { return views_[id]; }
  uint32_t size() const { return views_.size(); }
  size_t bytes() const { return views_.bytes() + text_bytes_; }

 private:
  Interner<std::string_view> views_;
  std::vector<std::shared_ptr<std::string>> blocks_;  // Filled only up to their capacity, so they never move.
  size_t text_bytes_ = 0;
  size_t room_ = 0;  // In the last block. A copy has none there, since the original goes on to fill it.
};

}  // namespace belay::profile
