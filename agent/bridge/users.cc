// Users that only a module of the system's knows, such as LDAP's.

#include <pwd.h>

#include "agent/bridge/services.h"

namespace belay::bridge {

Result<Service> open_users() {
  return Service([](const Fields& request) {
    const passwd* entry = getpwuid(number<uid_t>(request[0]));
    return Fields{entry != nullptr ? entry->pw_name : ""};
  });
}

}  // namespace belay::bridge
