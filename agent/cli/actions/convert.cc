#include "agent/cli/actions/actions.h"
#include "agent/cli/actions/offline.h"

namespace belay::cli {

Outcome<> convert(const Invocation& call, Console& console) {
  if (call.operands.empty())
    return Failure{"convert needs a file to read", "Usage: belay convert [-e EVENT] [-f OUTPUT] FILE..."};
  profile::Profile merged;
  return process_files(
      call, console, [&](size_t i) { return read_recording(call, merged, call.operands[i]); },
      [&](auto& sink) { return write_profile(merged, call.options.output, sink); });
}

}  // namespace belay::cli
