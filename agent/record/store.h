#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "agent/record/records.h"
#include "agent/record/ring.h"
#include "safety/dictionary.h"
#include "safety/epoch.h"

namespace belay::record {

struct StoreShape {
  uint32_t ring_count;
  uint32_t ring_bytes;
  uint64_t dictionary_bytes;

  static constexpr uint32_t kMostRings = 64;
  bool valid() const;
  size_t bytes() const;
};

struct Counters {
  std::atomic<uint64_t> attempted;
  std::array<std::atomic<uint64_t>, 31> lost;  // By Loss, with room for more.
};

// One generation's shared memory: counters, rings, and the dictionary that records refer to. It holds no
// pointers, so it reads the same from a blackbox file. A view; signal-safe.
class Store {
 public:
  // The region is aligned to 64 bytes, shape.bytes() long, and zeroed or left by an earlier Store.
  Store(const StoreShape& shape, std::span<std::byte> region);

  const StoreShape& shape() const { return shape_; }
  Counters& counters(const Pin& /*pin*/) const { return *reinterpret_cast<Counters*>(region_.data()); }
  const Dictionary& dictionary() const { return dictionary_; }
  Ring ring(const Pin& pin, size_t index) const;

 private:
  StoreShape shape_;
  std::span<std::byte> region_;
  Dictionary dictionary_;
};

}  // namespace belay::record
