#include "agent/cli/base/folder_entry.h"

#include <array>
#include <climits>
#include <random>
#include <vector>

namespace belay::cli {
namespace {

constexpr int kMostLinks = 40;

Descriptor duplicate(int fd) { return Descriptor(fcntl(fd, F_DUPFD_CLOEXEC, 0)); }

// `ahead` holds the names still to be walked, with the next one last.
void push_names(std::vector<std::string>& ahead, std::string_view path) {
  if (path.empty() || path.ends_with('/')) ahead.emplace_back(".");
  const std::vector<std::string_view> names = pieces(path, '/');
  ahead.insert(ahead.end(), names.rbegin(), names.rend());
}

// The link is opened first, so that its owner and its text belong to the same file.
Result<std::string> trusted_link_text(const FolderEntry& place) {
  const Descriptor link = place.open(O_PATH);
  const std::optional<struct stat> status = link.status();
  const std::optional<std::string> text = status ? read_link_at(link.get(), "") : std::nullopt;
  if (!text) return Error{last_error()};
  if (place.was_planted(*status))
    return Error{formatted("'{}' is another user's link in a shared folder", place.name)};
  return *text;
}

}  // namespace

std::string absolute(const std::string& path) {
  std::array<char, PATH_MAX> here{};
  if (path.starts_with('/') || getcwd(here.data(), here.size()) == nullptr) return path;
  const std::string_view folder = here.data();
  return formatted("{}{}{}", folder, folder.ends_with('/') ? "" : "/", path);
}

Descriptor FolderEntry::open(int flags, mode_t mode) const {
  return Descriptor(
      openat(folder.get(), name.c_str(), flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, mode));
}

std::optional<struct stat> FolderEntry::status() const {
  struct stat entry{};
  if (fstatat(folder.get(), name.c_str(), &entry, AT_SYMLINK_NOFOLLOW) != 0) return std::nullopt;
  return entry;
}

bool FolderEntry::was_planted(const struct stat& entry) const {
  const std::optional<struct stat> parent = folder.status();
  return !parent || ((parent->st_mode & S_IWOTH) != 0 && entry.st_uid != geteuid() && entry.st_uid != 0);
}

Result<FolderEntry> locate(int root, std::string_view path) {
  std::vector<Descriptor> trail;
  trail.push_back(duplicate(root));
  std::vector<std::string> ahead;
  push_names(ahead, path);
  for (int links = 0; links <= kMostLinks;) {
    FolderEntry place = beside(trail.back(), std::move(ahead.back()));
    ahead.pop_back();
    if (place.name == "..") {
      if (trail.size() > 1) trail.pop_back();
      if (ahead.empty()) ahead.emplace_back(".");
    } else if (const std::optional<struct stat> entry = place.status(); entry && S_ISLNK(entry->st_mode)) {
      const Result<std::string> text = trusted_link_text(place);
      if (!text) return text.error();
      if (text->starts_with('/')) trail.resize(1);
      push_names(ahead, *text);
      ++links;
    } else if (ahead.empty()) {
      return place;
    } else if (place.name != ".") {
      trail.push_back(place.open(O_PATH | O_DIRECTORY));
      if (!trail.back()) return Error{last_error()};
    }
  }
  return Error{error_text(ELOOP)};
}

TemporaryFile::~TemporaryFile() {
  if (place_.folder) unlinkat(place_.folder.get(), place_.name.c_str(), 0);
}

FolderEntry beside(const Descriptor& folder, std::string name) {
  return {duplicate(folder.get()), std::move(name)};
}

std::string random_name() {
  std::random_device source;
  return formatted("{:08x}{:08x}", source(), source());
}

}  // namespace belay::cli
