#include "agent/cli/actions/actions.h"
#include "agent/cli/actions/offline.h"

namespace belay::cli {

Outcome<> diff(const Invocation& call, Console& console) {
  if (call.operands.size() != 2)
    return Failure{"diff needs two files", "Usage: belay diff [-e EVENT] [-f OUTPUT.html] BEFORE AFTER"};
  std::array<profile::Profile, 2> compared;
  return process_files(
      call, console, [&](size_t i) { return read_recording(call, compared[i], call.operands[i]); },
      [&](auto& sink) { return write_diff(compared[0], compared[1], call.options.output, sink); });
}

}  // namespace belay::cli
