#include "agent/cli/target/mounts.h"

#include <algorithm>
#include <vector>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/words.h"

namespace belay::cli {
namespace {

struct Mount {
  std::string_view id;
  std::string_view parent;
  std::string_view device;
  std::string_view root;   // Of what is mounted, within its file system.
  std::string_view point;  // Both without a last slash.
};

std::vector<Mount> parse_mounts(std::string_view mountinfo) {
  const auto folder = [](std::string_view path) { return path == "/" ? "" : path; };
  std::vector<Mount> mounts;
  for (const std::string_view line : pieces(mountinfo, '\n')) {
    const std::vector<std::string_view> fields = pieces(line, ' ');
    if (fields.size() > 4)
      mounts.push_back({fields[0], fields[1], fields[2], folder(fields[3]), folder(fields[4])});
  }
  return mounts;
}

// As the kernel writes it there.
std::string escape_for_mountinfo(std::string_view path) {
  std::string escaped;
  for (const char c : path) {
    const bool plain = std::string_view(" \t\n\\").find(c) == std::string_view::npos;
    escaped += plain ? std::string(1, c) : formatted("\\{:03o}", int{c});
  }
  return escaped;
}

}  // namespace

std::optional<std::string> origin_of(std::string_view path, std::string_view mountinfo) {
  const std::string wanted = escape_for_mountinfo(path) + "/";
  std::vector<Mount> mounts = parse_mounts(mountinfo);
  std::erase_if(mounts,
                [&](const Mount& mount) { return !wanted.starts_with(std::string(mount.point) + "/"); });
  // A mount hides what its parent has further down the path, so the walk takes the first that it meets.
  std::ranges::stable_sort(mounts, {}, [](const Mount& mount) { return mount.point.size(); });
  auto next = std::ranges::find_if(mounts, [&](const Mount& mount) {
    return mount.id == mount.parent || std::ranges::count(mounts, mount.parent, &Mount::id) == 0;
  });
  std::optional<std::string> origin;
  while (next != mounts.end()) {
    const Mount mount = *next;
    origin = formatted("{}{}{}", mount.device, mount.root, wanted.substr(mount.point.size()));
    mounts.erase(next);
    next = std::ranges::find(mounts, mount.id, &Mount::parent);
  }
  return origin;
}

}  // namespace belay::cli
