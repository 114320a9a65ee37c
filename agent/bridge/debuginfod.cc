#include <unistd.h>

#include <cstdlib>
#include <memory>

#include "agent/bridge/services.h"

// Its header is not needed to build.
extern "C" {
void* debuginfod_begin();
int debuginfod_find_debuginfo(void* client, const char* build_id, int size, char** path);
}

namespace belay::bridge {

Result<Service> open_debuginfod() {
  if (const Status loaded = load("libdebuginfod.so.1"); !loaded) return loaded.error();
  void* client = BELAY_LOOK_UP(debuginfod_begin)();
  if (client == nullptr) return Error{"libdebuginfod could not start"};
  return Service([client](const Fields& request) {
    const std::string& id = request[0];
    char* path = nullptr;
    const int file =
        BELAY_LOOK_UP(debuginfod_find_debuginfo)(client, id.data(), static_cast<int>(id.size()), &path);
    if (file < 0) return Fields{std::to_string(-file), ""};
    close(file);
    return Fields{"0", std::unique_ptr<char, decltype(&std::free)>(path, &std::free).get()};
  });
}

}  // namespace belay::bridge
