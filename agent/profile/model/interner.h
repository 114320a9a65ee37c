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
//
// A T with parent_id() is a node of a tree, whose parent has a lower id. Most nodes come straight after their
// parent. They are found there, and take no room in the index.
template <typename T>
class Interner {
 public:
  Interner() { append(T{}); }
  Interner(const Interner& other) : values_(other.values_), indexed_(other.indexed_) {}
  Interner(Interner&&) = default;
  Interner& operator=(const Interner&) = delete;
  Interner& operator=(Interner&&) = default;
  ~Interner() = default;

  std::optional<uint32_t> find(const T& value) const {
    if (const uint32_t id = after_parent(value); id < size() && same(values_[id], value)) return id;
    if (slots_.empty()) build_index();
    const uint32_t entry = slot_of(value, hash_of(value));
    return entry == 0 ? std::nullopt : std::optional((entry & id_mask_) - 1);
  }

  uint32_t intern(const T& value) {
    const uint32_t next = after_parent(value);
    if (next == size()) return append(value);
    if (next < size() && same(values_[next], value)) return next;
    if (size_t{indexed_} * 4 >= slots_.size() * 3 || size() >= id_mask_) build_index();
    const size_t hash = hash_of(value);
    uint32_t& entry = slot_of(value, hash);
    if (entry == 0) entry = tag_of(hash) | (append(value) + 1);
    return (entry & id_mask_) - 1;
  }

  const T& operator[](uint32_t id) const { return values_[id]; }
  uint32_t size() const { return values_.size(); }
  // With the index that it has, or will have once it is used.
  size_t bytes() const { return values_.bytes() + (slots_needed() * sizeof(uint32_t)); }

  // Keeps what change(id, value) returns, if anything, in the same order. The results must differ.
  template <typename Change>
  void rewrite(Change change) {
    slots_ = std::vector<uint32_t>();
    indexed_ = 0;
    std::exchange(values_, {}).consume([&](uint32_t id, const T& value) {
      if (const std::optional<T> kept = change(id, value)) append(*kept);
    });
  }

 private:
  static constexpr uint32_t kNoId = UINT32_MAX;

  static uint32_t after_parent(const T& value) {
    if constexpr (requires { value.parent_id(); }) {
      if (value.parent_id() != 0) return value.parent_id() + 1;
    }
    return kNoId;
  }

  static bool same(const T& one, const T& other) {
    if constexpr (std::is_same_v<T, std::string_view>) {
      return one == other;
    } else {
      static_assert(std::has_unique_object_representations_v<T>);
      return std::memcmp(&one, &other, sizeof one) == 0;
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

  uint32_t append(const T& value) {
    if (after_parent(value) != size()) ++indexed_;
    values_.push_back(value);
    return size() - 1;
  }

  uint32_t tag_of(size_t hash) const { return static_cast<uint32_t>(hash >> 32) & ~id_mask_; }

  uint32_t& slot_of(const T& value, size_t hash) const {
    const size_t mask = slots_.size() - 1;
    const uint32_t tag = tag_of(hash);
    for (size_t slot = hash & mask;; slot = (slot + 1) & mask) {
      uint32_t& entry = slots_[slot];
      if (entry == 0 || ((entry & ~id_mask_) == tag && same(values_[(entry & id_mask_) - 1], value)))
        return entry;
    }
  }

  size_t slots_needed() const { return std::max<size_t>(16, std::bit_ceil((size_t{indexed_} * 4 / 3) + 1)); }

  void build_index() const {
    slots_ = std::vector<uint32_t>();  // Freed first, so that the two never add up.
    slots_.resize(slots_needed());
    id_mask_ = static_cast<uint32_t>((std::bit_ceil(uint64_t{size()}) * 16) - 1);
    // The worker waits for this, so it compares no values, and asks for each slot well before it needs it.
    constexpr uint32_t kAhead = 16;
    const size_t mask = slots_.size() - 1;
    const auto is_indexed = [&](uint32_t id) { return id < size() && after_parent(values_[id]) != id; };
    for (uint32_t id = 0; id < size(); ++id) {
      if (is_indexed(id + kAhead)) __builtin_prefetch(&slots_[hash_of(values_[id + kAhead]) & mask]);
      if (!is_indexed(id)) continue;
      const size_t hash = hash_of(values_[id]);
      size_t slot = hash & mask;
      while (slots_[slot] != 0) slot = (slot + 1) & mask;
      slots_[slot] = tag_of(hash) | (id + 1);
    }
  }

  Blocks<T> values_;
  uint32_t indexed_ = 0;
  // Zero when free, or else an id plus one. Bits of the hash fill the rest, so a probe reads few values.
  mutable std::vector<uint32_t> slots_;
  mutable uint32_t id_mask_ = 0;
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
