#pragma once

// Tables that give each distinct value a small number. They grow in small blocks, never by copying it all.

#include <array>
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

#include "safety/hash.h"

namespace belay::profile {

// Id 0 is always T{}, and ids count up from there. T is a string_view or has no padding.
template <typename T>
class Interner {
 public:
  Interner() { intern(T{}); }

  std::optional<uint32_t> find(const T& value) const {
    const uint32_t entry = slots_[slot_of(value)];
    return entry == 0 ? std::nullopt : std::optional(entry - 1);
  }

  uint32_t intern(const T& value) {
    if (values_.size() * 4 >= slots_.size() * 3) grow();
    uint32_t& entry = slots_[slot_of(value)];
    if (entry == 0) {
      values_.push_back(value);
      entry = size();
    }
    return entry - 1;
  }

  const T& operator[](uint32_t id) const { return values_[id]; }
  uint32_t size() const { return static_cast<uint32_t>(values_.size()); }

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

  void grow() {
    const size_t count = slots_.empty() ? 16 : slots_.size() * 2;
    slots_ = std::vector<uint32_t>();  // Freed first, so that the two never add up.
    slots_.resize(count);
    for (uint32_t id = 0; id < size(); ++id) slots_[slot_of(values_[id])] = id + 1;
  }

  std::deque<T> values_;
  std::vector<uint32_t> slots_;  // An id plus one; zero when free.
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

 private:
  Interner<Key> keys_;
  std::deque<Value> values_ = std::deque<Value>(1);
};

// An Interner that keeps a copy of each text.
class StringTable {
 public:
  std::optional<uint32_t> find(std::string_view text) const { return views_.find(text); }
  uint32_t intern(std::string_view text);
  std::string_view operator[](uint32_t id) const { return views_[id]; }
  uint32_t size() const { return views_.size(); }

 private:
  Interner<std::string_view> views_;
  // Each is filled only up to its capacity, so it never moves. Owning pointers forbid copying the views.
  std::vector<std::unique_ptr<std::string>> blocks_;
};

}  // namespace belay::profile
