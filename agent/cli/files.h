#pragma once

// Files, for a command that may be root among other users' folders. Where a function gives no reason for
// its failure, errno does.

#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>

#include "agent/cli/failure.h"

namespace belay::cli {

// Fails with EFBIG beyond 256 MB.
std::optional<std::string> read_all(int fd);
std::optional<std::string> read_file_at(int directory, const std::string& path);
bool write_all(int fd, std::string_view bytes);

std::string base_name(std::string_view path);
std::string absolute(const std::string& path);
std::string random_name();  // 16 hexadecimal digits.
std::string hexadecimal(uint64_t number);

// A short path to an open file or folder, for calls that take no descriptor.
std::string path_through(int fd);

// A name in an open folder. The name was not a symbolic link when it was looked at, and may not exist.
struct Place {
  Descriptor folder;
  std::string name;

  // Never follows a link, and never waits for a FIFO's other end.
  Descriptor open(int flags, mode_t mode = 0) const;
  std::optional<struct stat> status() const;
  // Whether others can write to the folder, and the entry belongs to neither this user nor root.
  bool was_planted(const struct stat& entry) const;
};

// Resolves a path as a process whose root is `root` would, so that no link leads out of a container.
// Refuses a link that was planted.
Result<Place> locate(int root, std::string_view path);

// Removes a file when it goes out of scope, unless it is kept.
class TemporaryFile {
 public:
  TemporaryFile() = default;
  explicit TemporaryFile(Place place) : place_(std::move(place)) {}
  TemporaryFile(TemporaryFile&&) = default;
  TemporaryFile& operator=(TemporaryFile&& other) noexcept {
    std::swap(place_, other.place_);
    return *this;
  }
  ~TemporaryFile();

  void keep() { place_.folder.close(); }

 private:
  Place place_;
};

// Another name in the same folder.
Place beside(const Descriptor& folder, std::string name);

}  // namespace belay::cli
