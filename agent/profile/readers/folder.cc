#include "agent/profile/readers/folder.h"

#include <dirent.h>

#include <algorithm>
#include <memory>
#include <set>
#include <tuple>

#include "agent/plumbing/descriptor.h"
#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"
#include "agent/profile/blackbox/layout.h"
#include "agent/profile/readers/jfr/chunk.h"
#include "agent/profile/readers/unpack.h"
#include "agent/schema/formats.h"

namespace belay::profile {
namespace {

// Only a profile that is written in one go has all its constants straight after the metadata. One that was
// read from files has the wall clock for its ticks.
RecordingFile::Kind kind_of_recording(std::string_view start, const jfr::ChunkHeader& first) {
  if (first.start_ticks == first.start_wall_ns) return RecordingFile::Kind::kConverted;
  const std::string_view head = start.substr(jfr::kHeaderBytes);
  const bool in_one_go = first.metadata == jfr::kHeaderBytes &&
                         first.last_checkpoint == jfr::kHeaderBytes + ByteCursor(head).varint();
  return in_one_go ? RecordingFile::Kind::kDump : RecordingFile::Kind::kOriginal;
}

// A header and the size of the first event, unpacked if need be.
Result<std::string> start_of(const Descriptor& file) {
  constexpr size_t kBytes = jfr::kHeaderBytes + sizeof(uint64_t);
  const std::string start = file.read_at(0, kBytes);
  if (!is_packed(start)) return start;
  constexpr size_t kLargestBlock = size_t{5} << 20;  // Of lz4, which unpacks only whole blocks.
  Result<Unpacked> unpacked = unpack_file(file.read_at(0, kLargestBlock), kBytes);
  if (!unpacked) return unpacked.error();
  return std::move(unpacked->bytes);
}

// Hidden files are scratch files and the state of other programs.
Result<std::vector<std::string>> visible_entries(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(opendir(path.c_str()), closedir);
  if (!directory) return system_error("Could not open", path);
  std::vector<std::string> paths;
  while (const dirent* entry = readdir(directory.get())) {
    if (entry->d_name[0] != '.')
      paths.push_back(formatted("{}{}{}", path, path.ends_with('/') ? "" : "/", &entry->d_name[0]));
  }
  std::ranges::sort(paths);
  return paths;
}

std::string why_unreadable(const std::string& path) {
  const Descriptor file(path, O_RDONLY | O_NONBLOCK);
  if (!file) return system_error("Could not open", path).message;
  if (file.read_at(0, 1).empty()) return formatted("Could not read {}: it is empty", path);
  if (const Result<std::string> start = start_of(file); !start)
    return formatted("Could not read {}: {}", path, start.error().message);
  return formatted("Could not read {}: it does not start as a JFR recording does", path);
}

bool is_named_as_jfr(std::string_view path) {
  const std::string name = lowercase(path);
  return std::ranges::any_of(
      std::array{".jfr", ".jfr.gz", ".jfr.zip", ".jfr.lz4", ".jfr.xz", ".jfr.zst", ".jfr.bz2"},
      [&](const char* ending) { return name.ends_with(ending); });
}

}  // namespace

bool is_named_as_collapsed(std::string_view path) {
  return std::ranges::any_of(traits_of(Format::kCollapsed).endings, [&](std::string_view ending) {
    return !ending.empty() && lowercase(path).ends_with(ending);
  });
}

std::optional<RecordingFile> read_headers(const std::string& path) {
  const Descriptor file(path, O_RDONLY | O_NONBLOCK);
  const std::optional<struct stat> status = file.status();
  const Result<std::string> start = start_of(file);
  if (!status || !start || !start->starts_with(jfr::kMagic)) return std::nullopt;
  const auto size = static_cast<uint64_t>(status->st_size);
  RecordingFile found{.path = path};
  if (const std::optional<jfr::ChunkHeader> first = jfr::parse_header(*start)) {
    found.kind = kind_of_recording(*start, *first);
    found.start_wall_ns = first->start_wall_ns;
    found.period = {first->start_wall_ns, first->start_wall_ns};
    found.clock_origin_ns = first->start_wall_ns - first->start_ticks;
  }
  for (uint64_t offset = 0; offset < size;) {
    const std::optional<jfr::ChunkHeader> chunk = jfr::parse_header(file.read_at(offset, jfr::kHeaderBytes));
    if (!chunk) return found;
    found.period.from = std::min(found.period.from, chunk->start_wall_ns);
    found.period.to = std::max(found.period.to, chunk->start_wall_ns + chunk->duration_ns);
    // Other writers say how long a chunk is only when they close it.
    if (chunk->size <= jfr::kHeaderBytes || chunk->size > size - offset) return found;
    offset += chunk->size;
  }
  // The dump of a session that was resumed leaves the pause out of its duration.
  found.period_is_sure =
      found.kind == RecordingFile::Kind::kOriginal && found.period.from != 0 && found.period.length() != 0;
  return found;
}

Result<FolderListing> list_folder(const std::string& path) {
  const Result<std::vector<std::string>> entries = visible_entries(path);
  if (!entries) return entries.error();
  FolderListing folder;
  std::vector<RecordingFile> collapsed;
  std::set<std::pair<dev_t, ino_t>> seen;
  size_t subfolders = 0;
  size_t others = 0;
  for (const std::string& entry : *entries) {
    struct stat status{};
    const bool exists = stat(entry.c_str(), &status) == 0;
    if (exists && !seen.emplace(status.st_dev, status.st_ino).second)
      continue;  // A link, such as latest.jfr.
    const bool regular = exists && S_ISREG(status.st_mode);
    if (std::optional<RecordingFile> file = regular ? read_headers(entry) : std::nullopt) {
      folder.files.push_back(*std::move(file));
    } else if ((regular || !exists) && is_named_as_jfr(entry)) {
      folder.unreadable.push_back(why_unreadable(entry));
    } else if (regular && is_named_as_collapsed(entry)) {
      collapsed.push_back({.path = entry});
    } else {
      ++(exists && S_ISDIR(status.st_mode) ? subfolders : others);
    }
  }
  // Beside JFR files, collapsed stacks were most likely made from them.
  folder.collapsed = folder.files.empty();
  if (folder.collapsed) folder.files.swap(collapsed);
  others += collapsed.size();
  std::vector<std::string> rest;
  if (others > 0) rest.push_back(counted(others, "other file"));
  if (subfolders > 0) rest.push_back(counted(subfolders, "subfolder"));
  folder.passed_over = joined(rest, " and ");

  if (folder.files.empty()) {
    std::string why = formatted("{} holds no JFR or collapsed files that can be read.", path);
    if (!folder.unreadable.empty()) why += formatted(" {}.", folder.unreadable.front());
    if (subfolders > 0) why += " Subfolders are not searched: name them.";
    if (std::ranges::any_of(*entries,
                            [](const std::string& entry) { return entry.ends_with(blackbox::kSuffix); }))
      why += " For its blackbox files, use `belay recover`.";
    return Error{why};
  }
  std::ranges::stable_sort(folder.files, {}, [](const RecordingFile& file) {
    return std::tuple(file.kind, file.kind == RecordingFile::Kind::kOriginal ? file.period.from : 0,
                      ~file.period.length());
  });
  return folder;
}

}  // namespace belay::profile
