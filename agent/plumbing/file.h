#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "safety/result.h"

namespace belay {

// "ACTION NAME: the text of errno".
Error system_error(std::string_view action, std::string_view name);

// All of the bytes, or false with errno set.
[[nodiscard]] bool write_at(int descriptor, uint64_t offset, std::string_view bytes);

template <typename T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// An owned descriptor. Reads copy, because a mapping of a file that shrinks would raise SIGBUS.
class File {
 public:
  File() = default;
  explicit File(int descriptor) : descriptor_(descriptor) {}
  // Adds O_CLOEXEC. On failure the File is false and errno is set.
  File(const std::string& path, int flags);
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~File();

  explicit operator bool() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }
  int release() { return std::exchange(descriptor_, -1); }
  std::optional<struct stat> status() const;
  // Whether that name, in the folder or from AT_FDCWD, leads to this file.
  bool is_at(int folder, const std::string& name) const;

  // Up to `most` bytes: fewer at the end of the file, or after an error.
  std::string read_at(uint64_t offset, size_t most) const;
  [[nodiscard]] bool read_at(uint64_t offset, std::span<std::byte> to) const;
  template <typename T>
  std::optional<T> read_as(uint64_t offset) const {
    T value;
    if (!read_at(offset, std::as_writable_bytes(std::span(&value, 1)))) return std::nullopt;
    return value;
  }

 private:
  size_t read_some(uint64_t offset, std::span<std::byte> to) const;

  int descriptor_ = -1;
};

// Reads a file, or a pipe, from start to end.
class StreamReader {
 public:
  explicit StreamReader(const File& file) : descriptor_(file.descriptor()) {}

  // The next `count` bytes, or all that are left. Valid until the next call.
  std::string_view peek(size_t count);
  void skip(size_t count);
  // Without its newline; nothing at the end. A line longer than `most` comes back cut to most + 1 bytes.
  std::optional<std::string_view> next_line(size_t most);

  uint64_t position() const { return position_; }
  int error() const { return error_; }  // The errno that ended the input, or zero.

 private:
  bool fill();
  std::string_view unread() const { return std::string_view(buffer_).substr(start_); }

  int descriptor_;
  std::string buffer_;
  size_t start_ = 0;
  uint64_t position_ = 0;
  int error_ = 0;
};

}  // namespace belay
