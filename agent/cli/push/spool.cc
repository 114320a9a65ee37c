#include "agent/cli/push/spool.h"

#include <ranges>

#include "agent/cli/push/state.h"
#include "agent/plumbing/text.h"

namespace belay::cli::pushing {

Outcome<> add_to_spool(const std::string& folder, std::string_view recording, uint64_t most_bytes,
                       Console& console) {
  const Outcome<std::vector<std::string>> paths = files_in(folder);
  if (!paths) return paths.error();
  uint64_t bytes = recording.size();
  for (const std::string& path : std::views::reverse(*paths)) {
    struct stat status{};
    if (lstat(path.c_str(), &status) != 0) continue;
    bytes += static_cast<uint64_t>(status.st_size);
    if (bytes > most_bytes && unlink(path.c_str()) == 0) {
      console.log(options::LogLevel::kWarn,
                  formatted("The profiles that wait to be sent are over {}: deleted {}",
                            readable_size(most_bytes), path));
    }
  }
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  return write_durably(folder, formatted("{:020}.jfr", now.count()), recording);
}

}  // namespace belay::cli::pushing
