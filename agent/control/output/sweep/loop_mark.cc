#include "agent/control/output/sweep/loop_mark.h"

#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <set>

#include "agent/control/output/sweep/listing.h"
#include "agent/plumbing/formatted.h"
#include "agent/profile/writers/claim.h"

namespace belay::control {
namespace {

using profile::Folder;

constexpr const char* kAttribute = "user.belay.loop";

// An unfinished recording keeps its mark when claim_file moves it to NAME.unfinished[.N].ENDING.
std::string name_when_written(std::string name) {
  constexpr std::string_view kAside = ".unfinished";
  const size_t begin = name.rfind(kAside);
  if (begin == std::string::npos) return name;
  size_t end = begin + kAside.size();
  const size_t number_end = std::min(name.find_first_not_of("0123456789", end + 1), name.size());
  if (number_end > end + 1) end = number_end;
  return name.erase(begin, end - begin);
}

std::string place_text(const Folder& folder, std::string_view name, const struct stat& status) {
  return formatted("{:x}", folder.place_of(name, status));
}

// A growing recording may be killed between any two writes, so only the time of its start stands for it.
std::string contents_text(const Descriptor& file, uint64_t size) {
  constexpr uint64_t kStartTimeAt = 32;
  constexpr uint64_t kEnd = 1024;
  if (profile::is_unfinished_recording(file))
    return formatted("u{:x}", profile::hash_bytes(0, file.read_at(kStartTimeAt, sizeof(uint64_t))));
  const std::string ends = file.read_at(0, kEnd) + file.read_at(size - std::min(size, kEnd), kEnd);
  return formatted("{:x}", profile::hash_bytes(size, ends));
}

std::string links_path(const Folder& folder, uid_t owner) {
  return folder.path_of(formatted(".belay-{}", owner));
}

// Where anyone can write, a folder of this name may have been planted.
Descriptor open_links(const Folder& folder, uid_t owner) {
  Descriptor links(links_path(folder, owner), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  const auto status = links.status();
  return status && status->st_uid == owner ? std::move(links) : Descriptor();
}

bool store_link(const Folder& folder, uid_t owner, const std::string& place, const std::string& mark) {
  mkdir(links_path(folder, owner).c_str(), S_IRWXU);
  const Descriptor links = open_links(folder, owner);
  if (!links) return false;
  unlinkat(links.get(), place.c_str(), 0);
  if (symlinkat(mark.c_str(), links.get(), place.c_str()) != 0) return false;
  // `keep` and other programs delete files too.
  constexpr uint32_t kLinksBetweenTidying = 256;
  static constinit std::atomic<uint32_t> made{0};
  if (made++ % kLinksBetweenTidying == 0) drop_stale_marks(folder, owner);
  return true;
}

}  // namespace

void LoopMark::update(const Descriptor& file) {
  const auto status = file.status();
  if (!status) return;
  const std::string place = place_text(folder_, name_, *status);
  const std::string mark = place + "-" + contents_text(file, status->st_size);
  if (mark == stored_) return;
  if (fsetxattr(file.get(), kAttribute, mark.data(), mark.size(), 0) == 0 ||
      store_link(folder_, status->st_uid, place, mark)) {
    stored_ = mark;
  }
}

bool is_marked(const Folder& folder, const std::string& name, const struct stat& status) {
  const std::string path = folder.path_of(name);
  std::array<char, 64> bytes{};
  const ssize_t size = lgetxattr(path.c_str(), kAttribute, bytes.data(), bytes.size());
  const std::string attribute(bytes.data(), std::max<ssize_t>(size, 0));
  const Descriptor links = open_links(folder, status.st_uid);
  for (const std::string& written_as : std::set{name, name_when_written(name)}) {
    const std::string place = place_text(folder, written_as, status);
    const std::string link = links ? read_link_at(links.get(), place).value_or("") : "";
    if (link.empty() && !attribute.starts_with(place)) continue;
    const Descriptor file = open_to_inspect(path);
    const std::string mark = place + (written_as == name ? "-" : "-u");
    const std::string found = place + "-" + contents_text(file, status.st_size);
    if (file && found.starts_with(mark) && (found == attribute || found == link)) return true;
  }
  return false;
}

// The links are listed first: a file is older than its link, so a new one cannot be taken for gone.
void drop_stale_marks(const Folder& folder, uid_t owner) {
  const Descriptor links = open_links(folder, owner);
  if (!links) return;
  std::set<std::string> stale;
  for_each_entry(links_path(folder, owner), [&](const std::string& name, const struct stat& status) {
    if (S_ISLNK(status.st_mode)) stale.insert(name);
  });
  const bool saw_all = for_each_entry(folder.path(), [&](const std::string& name, const struct stat& status) {
    stale.erase(place_text(folder, name, status));
    stale.erase(place_text(folder, name_when_written(name), status));
  });
  if (!saw_all) return;
  for (const std::string& name : stale) unlinkat(links.get(), name.c_str(), 0);
}

}  // namespace belay::control
