#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "agent/plumbing/descriptor.h"
#include "safety/address.h"

namespace belay::profile {

// The bytes of an ELF file, or of a part of one, wherever they are. Every read is checked and copies, so a
// file that shrinks or a library that is unloaded is only a failed read.
class ElfBytes {
 public:
  ElfBytes() = default;
  explicit ElfBytes(Descriptor file);
  explicit ElfBytes(std::string bytes);
  // With the addresses of this process for offsets.
  static ElfBytes of_own_memory();
  // The same for any process, by its /proc/PID/mem. If that is not open, they are those of this one.
  static ElfBytes of_memory(Descriptor mem);
  // Takes over a mapping of a file from its start.
  static ElfBytes of_mapping(Address start, uint64_t size);

  uint64_t size() const { return size_; }
  bool holds(uint64_t offset, uint64_t size) const { return offset <= size_ && size <= size_ - offset; }
  [[nodiscard]] bool read(uint64_t offset, std::span<std::byte> to) const;

  // These give nothing unless all can be read. The caller bounds the amount.
  std::string text(uint64_t offset, uint64_t size) const;
  template <typename T>
  std::optional<T> read_as(uint64_t offset) const {
    T value;
    return read(offset, std::as_writable_bytes(std::span(&value, 1))) ? std::optional(value) : std::nullopt;
  }
  template <typename T>
  std::vector<T> read_array(uint64_t offset, size_t count) const {
    std::vector<T> items(holds(offset, count * sizeof(T)) ? count : 0);
    if (!read(offset, std::as_writable_bytes(std::span(items)))) items.clear();
    return items;
  }

  // Visits the rows of a table, up to a million, without holding them all.
  template <typename Row, typename Visit>
  void for_each_row(uint64_t offset, uint64_t count, Visit visit) const {
    constexpr uint64_t kBatch = 2048;
    count = std::min(count, kMostRows);
    for (uint64_t first = 0; first < count; first += kBatch) {
      const auto rows = read_array<Row>(offset + (first * sizeof(Row)), std::min(kBatch, count - first));
      if (rows.empty()) return;
      for (const Row& row : rows) visit(row);
    }
  }

  // The name at an offset of a string table, less any version. Empty if it cannot be read.
  std::string name_at(uint64_t offset) const;

  // A part that outlasts the file's deletion, and holds no descriptor: those are the application's. A large
  // one is mapped. What must be copied is taken from `room`, and cut to fit it.
  ElfBytes keep(uint64_t offset, uint64_t size, size_t& room) const;

  static constexpr uint64_t kMostRows = 1U << 20;

 private:
  ElfBytes(Address memory, uint64_t size, std::shared_ptr<const void> owner)
      : memory_(memory), size_(size), owner_(std::move(owner)) {}

  Descriptor file_;
  Address memory_;  // Unless there is a file.
  uint64_t size_ = 0;
  std::shared_ptr<const void> owner_;
  std::shared_ptr<const void> first_page_;  // Of a mapping, whose other pages are the owner's.
};

}  // namespace belay::profile
