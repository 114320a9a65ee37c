#include "agent/profile/blackbox/place.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include "safety/hash.h"

namespace belay::profile {

uint64_t hash_bytes(uint64_t hash, std::string_view bytes) {
  for (const char byte : bytes) hash = hash_word(hash, static_cast<uint8_t>(byte));
  return hash;
}

Folder::Folder(std::string path) : path_(std::move(path)) {
  if (!path_.ends_with('/')) path_ += path_.empty() ? "./" : "/";
  struct statfs disk{};
  struct stat status{};
  // An overlay of several file systems numbers its folders anew from time to time.
  const bool has_lasting_number = statfs(path_.c_str(), &disk) == 0 && disk.f_type != OVERLAYFS_SUPER_MAGIC;
  if (has_lasting_number && stat(path_.c_str(), &status) == 0) inode_ = status.st_ino;
}

Folder Folder::of(const std::string& file) { return Folder(file.substr(0, file.rfind('/') + 1)); }

uint64_t Folder::place_of(std::string_view name, const struct stat& status) const {
  return hash_bytes(hash_word(hash_word(0, inode_), status.st_ino), name);
}

}  // namespace belay::profile
