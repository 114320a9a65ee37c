#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace belay::cli {

// Effective ids, as this process's user namespace sees them.
struct Identity {
  uid_t user = 0;
  gid_t group = 0;
  std::vector<gid_t> groups;
};

// The login name, or the number if there is none.
std::string user_name(uid_t user);

// Makes root act as another user for a while: the JVM talks only to its own user, and nothing that root does
// in the JVM's folders should have more rights than the JVM. For anyone but root it does nothing.
class ActingAs {
 public:
  explicit ActingAs(const Identity& identity);
  ActingAs(const ActingAs&) = delete;
  ActingAs& operator=(const ActingAs&) = delete;
  ~ActingAs();

  // False if this process is still another user.
  bool succeeded() const { return succeeded_; }

 private:
  std::optional<Identity> before_;
  bool succeeded_ = false;
};

}  // namespace belay::cli
