#pragma once

// All that one walk read, in order. A walk's frames follow from what it reads, so while the same reads give
// the same values, so would a new walk give the same frames. Signal-safe.

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <span>

#include "agent/hotspot/walk/cpu.h"
#include "safety/failpoint.h"
#include "safety/safe_access.h"

namespace belay::capture {

// It lies in zeroed memory, and is never constructed there.
class ReadJournal {
 public:
  static constexpr size_t kMostReads = 768;

  // The memory policy that fills one.
  struct Memory {
    ReadJournal* journal;

    template <typename T>
    std::optional<T> load(Address from) const {
      const std::optional<T> value = LiveMemory::load<T>(from);
      value ? journal->add(from, &*value, sizeof(T)) : journal->spoil();
      return value;
    }
    bool copy(Address from, void* to, size_t size) const {
      const bool copied = LiveMemory::copy(from, to, size);
      copied ? journal->add_bytes(from, static_cast<const std::byte*>(to), size) : journal->spoil();
      return copied;
    }
    // The last read was of a saved frame pointer.
    void mark_saved_fp() const {
      if (journal->size_ != 0) journal->reads_[journal->size_ - 1].is_saved_fp = true;
    }
  };

  Memory begin() {
    size_ = 0;
    whole_ = true;
    return {this};
  }
  // For a walk that may have read what its own frames do not keep in place.
  void spoil() { whole_ = false; }
  bool has_read(Address address) const { return std::ranges::count(reads(), address, &Read::from) != 0; }

  // Compiled code keeps anything in the frame pointer's register, such as a loop's counter. A saved one that
  // points outside the stack cannot have led to a frame, so it is forgotten. False if the journal is spoiled.
  bool end(AddressRange stack, Address youngest_java_frame, AddressRange code_cache) {
    if (!whole_) return false;
    for (size_t index = 0; index < size_; ++index) {
      Read& read = reads_[index];
      if (read.from >= youngest_java_frame && stack.contains(read.from))
        read.is_saved_fp = is_below_return_address(index, code_cache);
    }
    const auto dropped = std::ranges::remove_if(
        reads(), [&](const Read& read) { return read.is_saved_fp && !stack.contains(Address(read.value)); });
    size_ -= dropped.size();
    return true;
  }

  // It stops at the first difference, so it reads only what a walk would read now.
  bool still_holds() const {
    return std::ranges::all_of(reads(), [](const Read& read) {
      if (read.size == sizeof(uint64_t)) return gives<uint64_t>(read);
      if (read.size == sizeof(uint32_t)) return gives<uint32_t>(read);
      return read.size == sizeof(uint16_t) ? gives<uint16_t>(read) : gives<uint8_t>(read);
    });
  }

 private:
  struct Read {
    Address from;
    uint64_t value;
    uint8_t size;
    bool is_saved_fp;
  };

  template <typename T>
  [[gnu::always_inline]] static bool gives(const Read& read) {
    return SafeAccess::load<T>(read.from) == static_cast<T>(read.value);
  }

  std::span<Read> reads() { return {reads_.data(), size_}; }
  std::span<const Read> reads() const { return {reads_.data(), size_}; }

  [[gnu::always_inline]] void add(Address from, const void* bytes, size_t size) {
    if (size_ == kMostReads) return spoil();
    uint64_t value = 0;
    std::memcpy(&value, bytes, size);
    reads_[size_++] = {from, value, static_cast<uint8_t>(size), false};
  }

  void add_bytes(Address from, const std::byte* bytes, size_t size) {
    for (size_t at = 0, step = 0; at < size && whole_; at += step) {
      step = size - at >= sizeof(uint64_t) ? sizeof(uint64_t) : 1;
      add(from + static_cast<int64_t>(at), bytes + at, step);
    }
  }

  // That is where HotSpot's frames save it, and a step reads the two at about the same time.
  bool is_below_return_address(size_t index, AddressRange code_cache) const {
    constexpr size_t kNear = 5;
    const Address slot = reads_[index].from.word(hotspot::cpu::kReturnSlot - hotspot::cpu::kSavedFpSlot);
    const size_t first = index - std::min(index, kNear);
    return std::ranges::any_of(reads().subspan(first, index - first), [&](const Read& read) {
      return read.from == slot && code_cache.contains(Address(read.value));
    });
  }

  size_t size_;
  bool whole_;
  std::array<Read, kMostReads> reads_;
};

}  // namespace belay::capture
