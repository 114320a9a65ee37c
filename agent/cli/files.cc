#include "agent/cli/files.h"

#include <fcntl.h>
#include <poll.h>

#include <array>
#include <charconv>
#include <climits>
#include <random>
#include <vector>

namespace belay::cli {
namespace {

constexpr size_t kLargestFile = size_t{256} << 20;
constexpr int kMostLinks = 40;

Descriptor duplicate(int fd) { return Descriptor(fcntl(fd, F_DUPFD_CLOEXEC, 0)); }

// `ahead` holds the names still to be walked, with the next one last.
void push_names(std::vector<std::string>& ahead, std::string_view path) {
  if (path.empty() || path.ends_with('/')) ahead.emplace_back(".");
  const std::vector<std::string_view> names = pieces(path, '/');
  ahead.insert(ahead.end(), names.rbegin(), names.rend());
}

// The link is opened first, so that its owner and its text belong to the same file.
Result<std::string> trusted_link_text(const Place& place) {
  const Descriptor link = place.open(O_PATH);
  struct stat status{};
  std::array<char, PATH_MAX> text{};
  const ssize_t size = link ? readlinkat(link.get(), "", text.data(), text.size()) : -1;
  if (size < 0 || fstat(link.get(), &status) != 0) return Error{last_error()};
  if (place.was_planted(status))
    return Error{"'" + place.name + "' is another user's link in a shared folder"};
  return std::string(text.data(), static_cast<size_t>(size));
}

}  // namespace

std::optional<std::string> read_all(int fd) {
  std::string content;
  std::array<char, 16384> block;
  while (content.size() <= kLargestFile) {
    const ssize_t count = read(fd, block.data(), block.size());
    if (count == 0) return content;
    if (count < 0 && errno != EINTR) return std::nullopt;
    if (count > 0) content.append(block.data(), static_cast<size_t>(count));
  }
  errno = EFBIG;
  return std::nullopt;
}

std::optional<std::string> read_file_at(int directory, const std::string& path) {
  const Descriptor file(openat(directory, path.c_str(), O_RDONLY | O_CLOEXEC));
  return file ? read_all(file.get()) : std::nullopt;
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<size_t>(count));
    } else if (errno == EAGAIN) {
      wire::wait_until_ready(fd, POLLOUT, wire::Deadline::max());
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

std::string base_name(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

std::string absolute(const std::string& path) {
  std::array<char, PATH_MAX> here{};
  if (path.starts_with('/') || getcwd(here.data(), here.size()) == nullptr) return path;
  const std::string folder = here.data();
  return folder + (folder.ends_with('/') ? "" : "/") + path;
}

std::string hexadecimal(uint64_t number) {
  std::array<char, 16> digits{};
  const std::string text(digits.data(), std::to_chars(digits.begin(), digits.end(), number, 16).ptr);
  return std::string(digits.size() - text.size(), '0') + text;
}

std::string random_name() {
  std::random_device source;
  return hexadecimal((uint64_t{source()} << 32) | source());
}

std::string path_through(int fd) { return "/proc/self/fd/" + std::to_string(fd); }

Descriptor Place::open(int flags, mode_t mode) const {
  return Descriptor(
      openat(folder.get(), name.c_str(), flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, mode));
}

std::optional<struct stat> Place::status() const {
  struct stat entry{};
  if (fstatat(folder.get(), name.c_str(), &entry, AT_SYMLINK_NOFOLLOW) != 0) return std::nullopt;
  return entry;
}

bool Place::was_planted(const struct stat& entry) const {
  struct stat parent{};
  if (fstat(folder.get(), &parent) != 0) return true;
  return (parent.st_mode & S_IWOTH) != 0 && entry.st_uid != geteuid() && entry.st_uid != 0;
}

Result<Place> locate(int root, std::string_view path) {
  std::vector<Descriptor> trail;
  trail.push_back(duplicate(root));
  std::vector<std::string> ahead;
  push_names(ahead, path);
  for (int links = 0; links <= kMostLinks;) {
    Place place = beside(trail.back(), std::move(ahead.back()));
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

Place beside(const Descriptor& folder, std::string name) {
  return {duplicate(folder.get()), std::move(name)};
}

}  // namespace belay::cli
