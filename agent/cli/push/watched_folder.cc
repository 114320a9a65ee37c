#include "agent/cli/push/watched_folder.h"

#include <sys/file.h>

#include <algorithm>

#include "agent/profile/encoding/jfr_types.h"
#include "agent/schema/formats.h"

namespace belay::cli::pushing {
namespace {

using options::LogLevel;

// A file may come back, as when its folder was unmounted, and must not be sent again.
constexpr int64_t kSecondsRemembered = int64_t{60} * 60;

// A recording is known by when it began: its name can change, and another can get its name and inode.
std::string key_of(const std::string& header) {
  constexpr size_t kStartTimeAt = 32;
  constexpr size_t kStartTicksAt = 48;
  return digest_of(header.substr(kStartTimeAt, sizeof(uint64_t)) +
                   header.substr(kStartTicksAt, sizeof(uint64_t)));
}

const FormatTraits* format_named_by(const std::string& path) {
  for (const FormatTraits& format : kFormats) {
    for (const std::string_view ending : format.endings) {
      if (!ending.empty() && lowercase(path).ends_with(ending)) return &format;
    }
  }
  return nullptr;
}

}  // namespace

Outcome<std::vector<ClosedFile>> WatchedFolder::unsent(bool settled_only, const std::string& in_memory) {
  const Outcome<std::vector<std::string>> paths = files_in(path_);
  if (!paths) return paths.error();
  unreadable_ = 0;
  const std::map<std::string, Seen> before = std::exchange(seen_, {});
  std::map<std::string, ClosedFile> present;  // By key. Of copies, the longest.
  std::set<std::string> ready;                // Paths.
  for (const std::string& path : *paths) {
    struct stat status{};
    // An empty file may be one that its writer is about to lock.
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) continue;
    const auto last = before.find(path);
    const bool unchanged = last != before.end() && is_unchanged(status, last->second.status);
    const Seen& seen = seen_[path] = unchanged && last->second.closed ? last->second : examine(path, status);
    if (seen.key.empty()) continue;
    if (seen.closed && (unchanged || !settled_only)) ready.insert(path);
    if (ClosedFile& longest = present[seen.key]; status.st_size > longest.status.st_size)
      longest = {seen.key, path, status};
  }
  note_absent(present, in_memory);
  std::vector<ClosedFile> files;
  for (const auto& [key, file] : present) {
    if (const Outcome<> noted = note_present(file); !noted) return noted.error();
    const Position& position = state_.positions().at(key);
    if (ready.contains(file.path) && (!position.done || file.size() > position.size)) files.push_back(file);
  }
  std::ranges::sort(files, {}, [](const ClosedFile& file) {
    return std::tie(file.status.st_mtim.tv_sec, file.status.st_mtim.tv_nsec);
  });
  return files;
}

WatchedFolder::Seen WatchedFolder::examine(const std::string& path, const struct stat& status) {
  const FormatTraits* named = format_named_by(path);
  const bool named_jfr = named == &traits_of(Format::kJfr);
  const Descriptor file(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  if (!file) {
    if (named_jfr && errno != ENOENT) {
      console_.log(LogLevel::kWarn, system_error("Could not open", path).message);
      ++unreadable_;
    }
    return {status};
  }
  const std::string header = file.read_at(0, profile::jfr::kHeaderBytes);
  const bool has_header =
      header.size() == profile::jfr::kHeaderBytes && header.starts_with(profile::jfr::kMagic);
  if (!has_header && !named_jfr) {
    if (named != nullptr)
      console_.log(LogLevel::kWarn,
                   formatted("{} files in {} are not sent: push reads only JFR", named->endings[0], path_));
    return {status, "", true};
  }
  // The lock ends with this function: while it lasts, a loop cannot take the name for its next file.
  const bool closed = flock(file.get(), LOCK_SH | LOCK_NB) == 0 || errno != EWOULDBLOCK;
  if (has_header) return {status, key_of(header), closed};
  // The reader will say what is wrong with it.
  return {status, closed ? digest_of(formatted("{} {}", path, status.st_mtim.tv_sec)) : "", closed};
}

Outcome<> WatchedFolder::note_present(const ClosedFile& file) {
  const auto known = state_.positions().find(file.key);
  Position position = known != state_.positions().end() ? known->second : Position();
  if (position.path == file.path && position.gone_since == 0) return Ok{};
  position.path = file.path;
  position.gone_since = 0;
  return state_.save(file.key, position);
}

void WatchedFolder::note_absent(const std::map<std::string, ClosedFile>& present,
                                const std::string& in_memory) {
  const int64_t now = time(nullptr);
  std::vector<std::pair<std::string, Position>> absent;
  for (const auto& [key, position] : state_.positions()) {
    const bool is_due = position.gone_since == 0 || now - position.gone_since > kSecondsRemembered;
    // It may be another folder's, or in a file that cannot be opened just now.
    if (is_due && key != in_memory && !present.contains(key) &&
        position.path == path_ + "/" + base_name(position.path) &&
        (access(position.path.c_str(), R_OK) == 0 || errno == ENOENT))
      absent.emplace_back(key, position);
  }
  for (auto& [key, position] : absent) {
    if (position.gone_since != 0) {
      state_.forget(key);
      continue;
    }
    if (!position.done) {
      console_.log(LogLevel::kWarn, formatted("{} was deleted or overwritten before {} was sent",
                                              position.path, position.sent > 0 ? "all of it" : "it"));
    }
    position.gone_since = now;
    (void)state_.save(key, position);  // At worst, the warning comes again.
  }
}

}  // namespace belay::cli::pushing
