#include "agent/cli/base/installation.h"

#include <array>
#include <climits>
#include <cstdlib>

namespace belay::cli {

Outcome<std::string> installed_file(std::string_view name) {
  const std::optional<std::string> own = read_link_at(AT_FDCWD, "/proc/self/exe");
  if (!own) return Failure{"Could not read /proc/self/exe: " + last_error()};
  const std::string folder = own->substr(0, own->rfind('/'));
  for (const char* relative : {"/../lib/", "/"}) {
    std::array<char, PATH_MAX> path{};
    if (realpath(formatted("{}{}{}", folder, relative, name).c_str(), path.data()) != nullptr)
      return std::string(path.data());
  }
  return Failure{formatted("There is no {}/../lib/{}", folder, name), "Keep bin/ and lib/ together."};
}

}  // namespace belay::cli
