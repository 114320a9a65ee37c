#pragma once

// Files, for a command that may be root among other users' folders. Where a function gives no reason for
// its failure, errno does.

#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>

#include "agent/cli/base/failure.h"

namespace belay::cli {

// A name in an open folder. The name was not a symbolic link when it was looked at, and may not exist.
struct FolderEntry {
  Descriptor folder;
  std::string name;

  // Never follows a link, and never waits for a FIFO's other end.
  Descriptor open(int flags, mode_t mode = 0) const;
  std::optional<struct stat> status() const;
  // Whether others can write to the folder, and the entry belongs to neither this user nor root.
  bool was_planted(const struct stat& entry) const;
};

std::string absolute(const std::string& path);

// Resolves a path as a process whose root is `root` would, so that no link leads out of a container.
// Refuses a link that was planted.
Result<FolderEntry> locate(int root, std::string_view path);

// Removes a file when it goes out of scope, unless it is kept.
class TemporaryFile {
 public:
  TemporaryFile() = default;
  explicit TemporaryFile(FolderEntry place) : place_(std::move(place)) {}
  TemporaryFile(TemporaryFile&&) = default;
  TemporaryFile& operator=(TemporaryFile&& other) noexcept {
    std::swap(place_, other.place_);
    return *this;
  }
  ~TemporaryFile();

  void keep() { place_.folder.close(); }

 private:
  FolderEntry place_;
};

// Another name in the same folder.
FolderEntry beside(const Descriptor& folder, std::string name);

std::string random_name();  // 16 hexadecimal digits.

}  // namespace belay::cli
