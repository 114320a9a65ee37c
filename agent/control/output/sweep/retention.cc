#include "agent/control/output/sweep/retention.h"

#include <sys/statvfs.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <numeric>

#include "agent/control/output/sweep/loop_mark.h"
#include "agent/control/output/sweep/unmarked_loops.h"
#include "agent/options/file_pattern.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"

namespace belay::control {
namespace {

using options::LogLevel;
using profile::Folder;

constexpr size_t kMostDeadBlackboxes = 4;
constexpr uint64_t kMostDeadBytes = uint64_t{512} << 20;

uint64_t bytes_in(const std::vector<OwnFile>& files) {
  return std::transform_reduce(files.begin(), files.end(), uint64_t{0}, std::plus(),
                               std::mem_fn(&OwnFile::bytes));
}

// Each once, though links may give it several names.
std::vector<Folder> loop_folders(const std::string& pattern) {
  std::vector<Folder> folders;
  std::set<std::pair<uint64_t, uint64_t>> seen;
  for (const std::string& path : options::folders_of_pattern(pattern)) {
    const std::optional<FileId> id = file_id(path);
    if (id && seen.emplace(id->device, id->inode).second) folders.emplace_back(path);
  }
  return folders;
}

}  // namespace

std::vector<Retention::Message> Retention::sweep(const Hints& hints) {
  const uid_t owner = hints.owner.value_or(geteuid());
  const std::vector<Folder> folders =
      options_.loop && has_limits() ? loop_folders(options_.file) : std::vector<Folder>();
  const std::optional<FileId> blackbox_folder = file_id(options_.blackbox);
  bool together = false;
  Files loop_files;
  for (const Folder& folder : folders) {
    const bool has_blackboxes = blackbox_folder && file_id(folder.path()) == blackbox_folder;
    together = together || has_blackboxes;
    if (!has_adopted_) adopt_unmarked_loops(folder, owner);
    survey_.add(folder, {.loop_files = true, .blackboxes = has_blackboxes, .owner = owner}, loop_files);
  }
  has_adopted_ = true;
  if (!folders.empty()) check_recognised(loop_files, hints.just_saved);
  const size_t found = loop_files.size();
  apply_limits(loop_files, hints);
  if (loop_files.size() != found) {
    for (const Folder& folder : folders) drop_stale_marks(folder, owner);
  }

  Files blackboxes;
  if (blackbox_folder)
    survey_.add(Folder(options_.blackbox), {.blackboxes = true, .owner = together ? owner : geteuid()},
                blackboxes);
  if (!together) apply_limits(blackboxes, hints);
  bound_blackboxes(std::move(blackboxes), hints);
  survey_.end_round();
  return std::exchange(messages_, {});
}

void Retention::apply_limits(Files& files, const Hints& hints) {
  std::ranges::sort(files, {}, [](const OwnFile& file) { return std::tie(file.written, file.path); });
  const auto now = static_cast<uint64_t>(
      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count());
  const auto too_old = [&](const OwnFile& file) {
    return options_.maxage_seconds != 0 && file.written + (options_.maxage_seconds * std::nano::den) < now;
  };
  uint64_t total = bytes_in(files);
  const auto too_much = [&] { return options_.maxsize_bytes != 0 && total > options_.maxsize_bytes; };

  // With nothing but open files, there would be no past to ask about, and no post-mortem.
  const std::optional<FileId> just_saved = file_id(hints.just_saved);
  const auto newest = std::find_if(files.rbegin(), files.rend(), [&](const OwnFile& file) {
    return file.bytes != 0 && (!file.in_use() || (just_saved && file_id(file.path) == just_saved));
  });
  const OwnFile* spared = newest == files.rend() ? nullptr : &*newest;
  for (OwnFile& file : files) {
    const bool old = too_old(file);
    if (!old && (&file == spared || !too_much())) continue;
    if (!remove(file, LogLevel::kDebug, old ? "for maxage" : "for maxsize")) continue;
    total -= file.bytes;
    file.path.clear();
  }
  std::erase_if(files, [](const OwnFile& file) { return file.path.empty(); });
  if (too_much()) {
    warn_once("maxsize", formatted("Belay's files in {} take {}, above maxsize of {}: files in use and the "
                                   "newest finished one are kept. Raise maxsize, or shorten loop",
                                   Folder::of(files.back().path).path(), readable_size(total),
                                   readable_size(options_.maxsize_bytes)));
  }
}

void Retention::bound_blackboxes(Files files, const Hints& hints) {
  std::erase_if(files, std::mem_fn(&OwnFile::in_use));
  if (files.empty()) return;
  std::ranges::sort(files, {}, &OwnFile::written);
  struct statvfs disk{};
  const bool has_size = statvfs(options_.blackbox.c_str(), &disk) == 0 && disk.f_blocks != 0;
  const uint64_t most_bytes =
      std::min(kMostDeadBytes, has_size ? disk.f_blocks * disk.f_frsize / 2 : UINT64_MAX);
  // Two generations overlap when a period ends, and each has an eighth of memlimit.
  const uint64_t needed = has_size && hints.blackbox_follows ? options_.memlimit_bytes / 4 : 0;
  uint64_t room = disk.f_bavail * disk.f_frsize;
  uint64_t total = bytes_in(files);
  size_t count = files.size();

  const std::string newest = files.back().path;
  files.pop_back();
  for (const OwnFile& file : files) {
    const bool too_many = options_.maxsize_bytes == 0 && (count > kMostDeadBlackboxes || total > most_bytes);
    if (!too_many && room >= needed) break;
    const std::string why =
        too_many ? formatted("an ended JVM's blackbox: without maxsize, the newest {} are kept, within {}",
                             kMostDeadBlackboxes, readable_size(most_bytes))
                 : "an ended JVM's blackbox, to make room for a new one";
    if (!remove(file, LogLevel::kWarn, why)) continue;
    total -= file.bytes;
    room += file.bytes;
    --count;
  }
  if (room < needed / 2)
    warn_once("room", newest + " is kept for a post-mortem, and leaves no room: recover it, then delete it");
}

void Retention::check_recognised(const Files& files, const std::string& path) {
  const auto has_its_name = [&](const OwnFile& file) { return base_name(file.path) == base_name(path); };
  if (std::ranges::any_of(files, has_its_name) || !file_id(path)) return;
  warn_once("marks",
            formatted("maxsize and maxage do not cover {}: it could not be marked as a loop's file, or "
                      "something else has changed it",
                      path));
}

bool Retention::remove(const OwnFile& file, LogLevel level, std::string_view why) {
  const Result<bool> removed = file.remove();
  if (!removed) warn_once("failure", removed.error().message);
  if (!removed || !*removed) return false;
  if (level >= options_.loglevel)
    messages_.push_back({level, formatted("Deleted {} ({}), {}", file.path, readable_size(file.bytes), why)});
  return true;
}

void Retention::warn_once(std::string_view topic, std::string text) {
  if (warned_.insert(topic).second) messages_.push_back({LogLevel::kWarn, std::move(text)});
}

}  // namespace belay::control
