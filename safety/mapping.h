#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <utility>

#include "safety/budget.h"
#include "safety/result.h"

namespace belay {

class Mapper;

// Zeroed pages of our own, charged to a budget.
class Mapping {
 public:
  Mapping(Mapping&& other) noexcept : mapper_(other.mapper_), bytes_(std::exchange(other.bytes_, {})) {}
  Mapping& operator=(Mapping&&) = delete;
  ~Mapping();

  std::span<std::byte> bytes() const { return bytes_; }

 private:
  friend class Mapper;
  Mapping(Mapper& mapper, std::span<std::byte> bytes) : mapper_(&mapper), bytes_(bytes) {}

  Mapper* mapper_;
  std::span<std::byte> bytes_;
};

// Address space for the life of the process. Only the pages that are touched cost anything.
Result<std::byte*> reserve_for_good(size_t size);

// Makes mappings, and keeps the addresses of the last few released ones reserved and inaccessible, so that a
// lifetime bug faults and does not read a successor's data. For one thread; it outlives its mappings.
class Mapper {
 public:
  static constexpr size_t kQuarantined = 16;

  explicit Mapper(Budget& budget) : budget_(budget) {}
  Mapper(const Mapper&) = delete;
  Mapper& operator=(const Mapper&) = delete;
  ~Mapper();

  // Private memory or, given a descriptor, the first `size` bytes of that file, shared.
  Result<Mapping> map(size_t size, int descriptor = -1);

 private:
  friend class Mapping;
  void release(std::span<std::byte> bytes);

  Budget& budget_;
  std::array<std::span<std::byte>, kQuarantined> quarantine_;
  size_t releases_ = 0;
};

}  // namespace belay
