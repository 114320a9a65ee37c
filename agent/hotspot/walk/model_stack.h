#pragma once

// A thread's stack as it would be after some stores, which are not made. Signal-safe.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "agent/hotspot/reader.h"

namespace belay::hotspot::cpu {

// In a model zero is unknown, and stays so.
inline Address plus(Address known, int64_t bytes) { return known ? known + bytes : known; }

template <size_t kMostStores>
class ModelStack {
 public:
  explicit ModelStack(AddressRange stack) : stack_(stack) {}

  bool contains(Address slot) const { return stack_.contains(slot); }
  bool overflowed() const { return stores_ > kMostStores; }

  template <MemoryPolicy Memory>
  Address load(Reader<Memory>& read, Address slot) const {
    for (size_t i = std::min(stores_, kMostStores); i-- > 0;) {
      if (written_[i].slot == slot.value()) return Address(written_[i].value);
    }
    return contains(slot) && slot.word_aligned() ? read.word(slot) : Address();
  }

  void store(Address slot, Address value) {
    size_t index = 0;
    while (index < std::min(stores_, kMostStores) && written_[index].slot != slot.value()) ++index;
    if (index < kMostStores) written_[index] = {slot.value(), value.value()};
    stores_ = std::max(stores_, index + 1);
  }

 private:
  struct Store {
    uintptr_t slot;
    uintptr_t value;
  };

  AddressRange stack_;
  size_t stores_ = 0;
  std::array<Store, kMostStores> written_;
};

}  // namespace belay::hotspot::cpu
