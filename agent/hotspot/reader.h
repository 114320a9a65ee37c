#pragma once

#include <cstdint>
#include <utility>

#include "agent/hotspot/layout.h"
#include "safety/safe_access.h"

namespace belay::hotspot {

// Guarded reads whose failure is remembered: a failed read gives zero, and whoever is about to use what was
// read asks failed() first. Signal-safe.
template <MemoryPolicy Memory>
class Reader {
 public:
  Reader() = default;
  explicit Reader(Memory memory) : memory_(std::forward<Memory>(memory)) {}

  template <typename T>
  [[gnu::always_inline]] T get(Address from) {
    if constexpr (T value; requires { memory_.load_into(from, value); }) {
      if (memory_.load_into(from, value)) [[likely]]
        return value;
    } else if (const auto loaded = memory_.template load<T>(from)) {
      return *loaded;
    }
    failed_ = true;
    return T{};
  }
  [[gnu::always_inline]] Address word(Address from) { return Address(get<uintptr_t>(from)); }
  [[gnu::always_inline]] uint64_t u64(Address from) { return get<uint64_t>(from); }
  [[gnu::always_inline]] int32_t i32(Address from) { return get<int32_t>(from); }
  [[gnu::always_inline]] uint16_t u16(Address from) { return get<uint16_t>(from); }
  [[gnu::always_inline]] uint8_t u8(Address from) { return get<uint8_t>(from); }

  // word, as a function.
  auto words() {
    return [this](Address from) { return word(from); };
  }

  Address place(Address blob, BlobAddress where) {
    const Address base = where.pointer == kAbsent ? blob : word(blob + where.pointer);
    return where.offset == kAbsent ? base : base + i32(blob + where.offset);
  }

  void copy(Address from, void* to, size_t size) {
    if (!memory_.copy(from, to, size)) failed_ = true;
  }

  bool failed() const { return failed_; }
  Memory& memory() { return memory_; }

 private:
  [[no_unique_address]] Memory memory_;
  bool failed_ = false;
};

}  // namespace belay::hotspot
