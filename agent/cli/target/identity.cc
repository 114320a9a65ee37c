#include "agent/cli/target/identity.h"

#include <grp.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <map>

#include "agent/cli/base/bridge.h"
#include "agent/plumbing/text.h"

namespace belay::cli {
namespace {

Identity own_identity() {
  Identity own{geteuid(), getegid(),
               std::vector<gid_t>(static_cast<size_t>(std::max(getgroups(0, nullptr), 0)))};
  if (getgroups(static_cast<int>(own.groups.size()), own.groups.data()) < 0) own.groups.clear();
  return own;
}

// A user namespace may forbid setgroups, and then its groups cannot differ.
bool set_groups(const Identity& identity) {
  return (setgroups(identity.groups.size(), identity.groups.data()) == 0 || errno == EPERM ||
          errno == EINVAL) &&
         setegid(identity.group) == 0;
}

// Empty if it has none. A static program cannot ask the system's name services itself.
std::string look_up_user(uid_t user) {
  const std::string id = std::to_string(user);
  const std::string listed = read_file_at(AT_FDCWD, "/etc/passwd").value_or("");
  for (std::string_view line : pieces(listed, '\n')) {
    const std::string_view name = take_until(line, ":");
    take_until(line, ":");
    if (take_until(line, ":") == id) return std::string(name);
  }
  const auto services = Bridge::open(bridge::kUser);
  const std::optional<bridge::Fields> answer = services ? (*services)->ask({id}) : std::nullopt;
  return answer ? answer->front() : "";
}

}  // namespace

std::string user_name(uid_t user) {
  static std::map<uid_t, std::string> names;
  const auto [entry, is_new] = names.try_emplace(user);
  if (is_new) entry->second = look_up_user(user);
  return entry->second.empty() ? std::to_string(user) : entry->second;
}

ActingAs::ActingAs(const Identity& identity) {
  if (geteuid() == 0 && (identity.user != 0 || identity.group != getegid())) {
    before_ = own_identity();
    succeeded_ = set_groups(identity) && seteuid(identity.user) == 0;
  } else {
    succeeded_ = geteuid() == identity.user;
  }
}

ActingAs::~ActingAs() {
  const int error = errno;
  // Going on as the wrong user would write the output with the wrong rights.
  if (before_ && (seteuid(before_->user) != 0 || !set_groups(*before_))) abort();
  errno = error;
}

}  // namespace belay::cli
