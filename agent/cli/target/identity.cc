#include "agent/cli/target/identity.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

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

}  // namespace

std::string user_name(uid_t user) {
  const passwd* entry = getpwuid(user);
  return entry != nullptr ? entry->pw_name : std::to_string(user);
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
