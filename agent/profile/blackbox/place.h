#pragma once

// Tells a file that is where Belay made it from a copy, and from one that was renamed or moved to keep it.

#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace belay::profile {

// These hashes are stored with files, so they must never change.
uint64_t hash_bytes(uint64_t hash, std::string_view bytes);

// Neither its path nor its device is a part of a place: both differ from one container to the next.
class Folder {
 public:
  explicit Folder(std::string path);
  static Folder of(const std::string& file);

  const std::string& path() const { return path_; }
  std::string path_of(std::string_view name) const { return path_ + std::string(name); }
  uint64_t place_of(std::string_view name, const struct stat& status) const;

 private:
  std::string path_;  // Ends with a slash.
  uint64_t inode_ = 0;
};

}  // namespace belay::profile
