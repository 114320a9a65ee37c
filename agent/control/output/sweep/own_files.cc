#include "agent/control/output/sweep/own_files.h"

#include <sys/file.h>

#include <algorithm>
#include <cerrno>

#include "agent/control/output/sweep/listing.h"
#include "agent/control/output/sweep/loop_mark.h"
#include "agent/profile/blackbox/blackbox.h"
#include "safety/hash.h"

namespace belay::control {
namespace {

uint64_t signature_of(const std::string& path, const struct stat& status) {
  uint64_t hash = status.st_ino;
  for (const int64_t word : {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                             status.st_ctim.tv_sec, status.st_ctim.tv_nsec}) {
    hash = hash_word(hash, word);
  }
  return profile::hash_bytes(hash, path);
}

// Writers lock a file before they make it recognisable. The lock is shared, or two sweeping JVMs would each
// take the other's file for one in use, and delete a newer one in its place.
bool lock_out_writers(const Descriptor& file) { return flock(file.get(), LOCK_SH | LOCK_NB) == 0; }

}  // namespace

bool OwnFile::in_use() const { return !lock_out_writers(open_to_inspect(path)); }

Result<bool> OwnFile::remove() const {
  const auto failure = [&]() -> Result<bool> {
    if (errno == EWOULDBLOCK) return false;
    if (errno == ENOENT || errno == ESTALE) return true;
    return system_error("Could not lock and delete", path);
  };
  const Descriptor file = open_to_inspect(path);
  struct stat status{};
  if (!file || !lock_out_writers(file) || lstat(path.c_str(), &status) != 0) return failure();
  if (status.st_nlink == 0) return true;
  if (signature_of(path, status) != signature) return false;
  return unlink(path.c_str()) == 0 ? Result<bool>(true) : failure();
}

void Survey::add(const profile::Folder& folder, Wanted wanted, std::vector<OwnFile>& files) {
  for_each_entry(folder.path(), [&](const std::string& name, const struct stat& status) {
    if (!S_ISREG(status.st_mode) || status.st_uid != wanted.owner || (status.st_mode & S_IWUSR) == 0) return;
    const bool is_blackbox = name.ends_with(profile::blackbox::kSuffix);
    if (!(is_blackbox ? wanted.blackboxes : wanted.loop_files)) return;
    const std::string path = folder.path_of(name);
    const uint64_t signature = signature_of(path, status);
    const auto recognise = is_blackbox ? profile::Blackbox::is_as_created : is_marked;
    if (!earlier_.contains(signature) && !recognise(folder, name, status)) return;
    seen_.insert(signature);
    // A blackbox is sparse. For other files, some file systems count the blocks only later.
    const int64_t bytes = std::max<int64_t>(status.st_blocks * S_BLKSIZE, is_blackbox ? 0 : status.st_size);
    const uint64_t seconds = std::max<int64_t>(status.st_mtim.tv_sec, 0);
    files.push_back({.path = path,
                     .bytes = static_cast<uint64_t>(bytes),
                     .written = (seconds * 1'000'000'000) + status.st_mtim.tv_nsec,
                     .signature = signature,
                     .is_blackbox = is_blackbox});
  });
}

}  // namespace belay::control
