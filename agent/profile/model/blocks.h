#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace belay::profile {

// A sequence that only grows, in small blocks. A full block never changes, so copies share it: a copy takes
// next to no memory, and another thread may read it while the original grows.
template <typename T>
class Blocks {
 public:
  Blocks() = default;
  Blocks(const Blocks& other) : blocks_(other.blocks_), size_(other.size_) {
    if (size_ % kPerBlock != 0) blocks_.back() = std::make_shared<Block>(*blocks_.back());
  }
  Blocks(Blocks&& other) noexcept { *this = std::move(other); }
  Blocks& operator=(const Blocks&) = delete;
  Blocks& operator=(Blocks&& other) noexcept {
    blocks_ = std::exchange(other.blocks_, {});
    size_ = std::exchange(other.size_, 0);
    return *this;
  }
  ~Blocks() = default;

  void push_back(const T& value) {
    if (size_ % kPerBlock == 0) blocks_.push_back(std::make_shared<Block>());
    (*blocks_.back())[size_++ % kPerBlock] = value;
  }
  const T& operator[](uint32_t index) const { return (*blocks_[index / kPerBlock])[index % kPerBlock]; }
  uint32_t size() const { return size_; }
  size_t bytes() const { return blocks_.size() * sizeof(Block); }

  // Calls visit(index, value) for each, and lets go of each block as soon as it is done.
  template <typename Visit>
  void consume(Visit visit) && {
    for (uint32_t index = 0; index < size_; ++index) {
      visit(index, (*this)[index]);
      if ((index + 1) % kPerBlock == 0) blocks_[index / kPerBlock] = nullptr;
    }
    *this = {};
  }

 private:
  static constexpr uint32_t kPerBlock = 256;
  using Block = std::array<T, kPerBlock>;

  std::vector<std::shared_ptr<Block>> blocks_;
  uint32_t size_ = 0;
};

}  // namespace belay::profile
