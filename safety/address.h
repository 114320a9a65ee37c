#pragma once

#include <compare>
#include <cstdint>

namespace belay {

inline constexpr int kWordSize = sizeof(uintptr_t);

// An address in memory that is not ours. It cannot be dereferenced: only a memory policy reads through it.
class Address {
 public:
  constexpr Address() = default;
  constexpr explicit Address(uintptr_t value) : value_(value) {}
  static Address of(const void* pointer) { return Address(reinterpret_cast<uintptr_t>(pointer)); }

  constexpr uintptr_t value() const { return value_; }
  constexpr explicit operator bool() const { return value_ != 0; }
  constexpr bool word_aligned() const { return value_ % kWordSize == 0; }
  constexpr auto operator<=>(const Address&) const = default;

  // Arithmetic wraps, because operands come from memory that may hold anything.
  constexpr Address operator+(int64_t bytes) const { return Address(value_ + static_cast<uintptr_t>(bytes)); }
  constexpr Address operator-(int64_t bytes) const { return Address(value_ - static_cast<uintptr_t>(bytes)); }
  constexpr int64_t operator-(Address other) const { return static_cast<int64_t>(value_ - other.value_); }
  constexpr Address word(int64_t index) const {
    return Address(value_ + (static_cast<uintptr_t>(index) * kWordSize));
  }

 private:
  uintptr_t value_ = 0;
};

struct AddressRange {
  Address begin;
  Address end;

  constexpr bool contains(Address address) const { return begin <= address && address < end; }
  constexpr int64_t size() const { return end - begin; }
};

}  // namespace belay
