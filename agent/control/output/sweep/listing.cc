#include "agent/control/output/sweep/listing.h"

#include <dirent.h>

#include <cerrno>
#include <memory>

namespace belay::control {

bool for_each_entry(const std::string& folder,
                    const std::function<void(const std::string& name, const struct stat&)>& visit) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (!listing) return false;
  for (bool complete = true;;) {
    errno = 0;
    const dirent* entry = readdir(listing.get());
    if (entry == nullptr) return complete && errno == 0;
    struct stat status{};
    if (fstatat(dirfd(listing.get()), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
      visit(entry->d_name, status);
    } else if (errno != ENOENT) {
      complete = false;
    }
  }
}

}  // namespace belay::control
