#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

namespace belay::sources {

// The sampled mappings, and how much of each is still mapped. Any part of one can go, and more than once, so
// each is followed by evenly spaced points. Signal-safe and wait-free.
class UnfreedMappings {
 public:
  static constexpr size_t kSlots = 16384;

  // Its slot, or kSlots if there is no room. The lowest is taken, which keeps searches short.
  size_t add(uintptr_t address, uint64_t size, uint64_t time) {
    remove(address, size);  // An earlier munmap may have passed no hook.
    for (size_t index = 0; index < kSlots; ++index) {
      Slot& slot = slots_[index];
      uint64_t none = 0;
      if (slot.time.load() != 0 || !slot.time.compare_exchange_strong(none, time)) continue;
      for (size_t used = used_.load(); used <= index && !used_.compare_exchange_strong(used, index + 1);)
        continue;
      slot.address.store(address);
      slot.size.store(size);
      slot.state.store((slot.state.load() + kAllPoints + 1) | kAllPoints);
      return index;
    }
    return kSlots;
  }

  // Whether any was concerned.
  bool remove(uintptr_t address, uint64_t size) {
    bool found = false;
    for (size_t index = 0, used = used_.load(); index < used; ++index) {
      Slot& slot = slots_[index];
      const uint64_t state = slot.state.load();
      const uintptr_t begin = slot.address.load();
      const uint64_t length = slot.size.load();
      if ((state & kAllPoints) == 0 || (begin - address >= size && address - begin >= length)) continue;
      uint64_t points = 0;
      for (uint64_t point = 0; point < kPoints; ++point) {
        if (begin + (((2 * point) + 1) * length / (2 * kPoints)) - address < size)
          points |= uint64_t{1} << point;
      }
      take_points(slot, state, points);
      found = true;
    }
    return found;
  }

  bool holds(size_t index, uint64_t time) const { return slots_[index].time.load() == time; }
  uint64_t part_left(size_t index, uint64_t weight) const {
    const int points = std::popcount(slots_[index].state.load() & kAllPoints);
    return weight - (weight * (kPoints - points) / kPoints);
  }

  void release(size_t index, uint64_t time) {
    const uint64_t state = slots_[index].state.load();
    if (holds(index, time)) take_points(slots_[index], state, kAllPoints);
  }

  void clear() {
    for (Slot& slot : slots_) take_points(slot, slot.state.load(), kAllPoints);
  }

 private:
  static constexpr uint64_t kPoints = 48;
  static constexpr uint64_t kAllPoints = (uint64_t{1} << kPoints) - 1;

  struct Slot {
    std::atomic<uint64_t> time;   // Zero when it is free.
    std::atomic<uint64_t> state;  // The points that are left, and above them a count of the slot's uses.
    std::atomic<uintptr_t> address;
    std::atomic<uint64_t> size;
  };

  // Unless the slot has been used again since it had that state. Each failure is another's taking a point,
  // and whoever takes the last frees the slot.
  static void take_points(Slot& slot, uint64_t state, uint64_t points) {
    for (const uint64_t use = state >> kPoints; state >> kPoints == use && (state & points) != 0;) {
      if (!slot.state.compare_exchange_strong(state, state & ~points)) continue;
      if ((state & ~points & kAllPoints) == 0) slot.time.store(0);
      return;
    }
  }

  std::array<Slot, kSlots> slots_{};
  std::atomic<size_t> used_{0};  // No slot from here on ever was.
};

}  // namespace belay::sources
