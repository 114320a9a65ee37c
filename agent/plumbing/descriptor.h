#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "safety/result.h"

namespace belay {

// strerror, but thread-safe.
std::string error_text(int error);
// "ACTION NAME: the text of errno".
Error system_error(std::string_view action, std::string_view name);

// After any of these has failed, errno gives the reason. Reading fails with EFBIG beyond 256 MB.
std::optional<std::string> read_all(int descriptor);
std::optional<std::string> read_file_at(int folder, const std::string& path);
std::optional<std::string> read_link_at(int folder, const std::string& path);
bool write_all(int descriptor, std::string_view bytes);  // Waits for room, even if it is non-blocking.
[[nodiscard]] bool write_at(int descriptor, uint64_t offset, std::string_view bytes);

// A short path to an open file or folder, for calls that take no descriptor.
std::string path_through(int descriptor);

template <typename T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Which file it is, under any name.
struct FileId {
  uint64_t device = 0;
  uint64_t inode = 0;

  static FileId of(const struct stat& status) { return {status.st_dev, status.st_ino}; }
  bool operator==(const FileId&) const = default;
};
std::optional<FileId> file_id(int descriptor);
std::optional<FileId> file_id(const std::string& name, int folder = AT_FDCWD);

// Whether it is the same file, and nobody has written to it in between.
bool is_unchanged(const struct stat& now, const struct stat& then);
bool is_unchanged(const std::string& name, const struct stat& then);

// Owns a file descriptor. Reads copy, because a mapping of a file that shrinks would raise SIGBUS.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int descriptor) : descriptor_(descriptor) {}
  // Adds O_CLOEXEC. On failure the Descriptor is false and errno is set.
  Descriptor(const std::string& path, int flags, int folder = AT_FDCWD);
  Descriptor(Descriptor&& other) noexcept : descriptor_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    other.close();
    return *this;
  }
  ~Descriptor() { close(); }

  explicit operator bool() const { return descriptor_ >= 0; }
  int get() const { return descriptor_; }
  int release() { return std::exchange(descriptor_, -1); }
  void close();
  std::optional<struct stat> status() const;  // If the file did not open, errno still says why.
  // Whether that name, in the folder or from AT_FDCWD, leads to this file.
  bool is_at(int folder, const std::string& name) const;
  // Whether another open file holds an exclusive flock. Not for a descriptor that holds one itself.
  bool locked_by_another() const;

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
  explicit StreamReader(const Descriptor& file) : descriptor_(file.get()) {}
  explicit StreamReader(std::string bytes) : descriptor_(-1), buffer_(std::move(bytes)) {}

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
