#include "agent/cli/actions/actions.h"
#include "agent/cli/actions/offline.h"

namespace belay::cli {

Outcome<> recover(const Invocation& call, Console& console) {
  if (call.operands.empty())
    return Failure{"recover needs the folder that blackbox named", "Usage: belay recover [-f OUTPUT] DIR"};
  profile::Profile merged;
  return process_files(
      call, console, [&](size_t i) { return recover_into(merged, call.operands[i]); },
      [&](auto& sink) { return write_profile(merged, call.options.output, sink); });
}

}  // namespace belay::cli
