#include <fcntl.h>
#include <sys/prctl.h>

#include <csignal>
#include <cstdlib>
#include <string_view>

#include "agent/bridge/services.h"
#include "agent/plumbing/descriptor.h"

namespace belay::bridge {
namespace {

Result<Service> open_service(std::string_view version, std::string_view name) {
  if (version != BELAY_VERSION) return Error{"belay-bridge is of another release, " BELAY_VERSION};
  if (name == kPost) return open_curl();
  if (name == kDebugFile) return open_debuginfod();
  if (name == kStack) return open_libunwind();
  if (name == kUser) return open_users();
  return Error{"belay-bridge has no such service"};
}

void serve(std::string_view version, std::string_view name) {
  const Result<Service> service = open_service(version, name);
  if (!send_fields(kChannel, service ? Fields{} : Fields{service.error().message}) || !service) return;
  while (const std::optional<Fields> request = receive_fields(kChannel)) {
    if (!send_fields(kChannel, (*service)(*request))) return;
  }
}

}  // namespace
}  // namespace belay::bridge

int main(int argc, char** argv) {
  if (argc != 3 || fcntl(belay::bridge::kChannel, F_SETFD, FD_CLOEXEC) != 0) {
    belay::write_all(STDERR_FILENO, "belay-bridge is a part of the command belay, which runs it.\n");
    return 1;
  }
  // It lives as long as the command, which may have more to send after a signal to their whole group.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (const int number : {SIGHUP, SIGINT, SIGTERM, SIGPIPE}) signal(number, SIG_IGN);
  belay::bridge::serve(argv[1], argv[2]);
  return 0;
}

// Nothing here catches. The C++ runtime's own two use thread-local storage, and so name one C library's
// loader.
extern "C" {
void* __cxa_get_globals() noexcept { std::abort(); }
void* __cxa_get_globals_fast() noexcept { std::abort(); }
}
