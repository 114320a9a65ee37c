#include "agent/cli/actions/actions.h"

namespace belay::cli {

Outcome<> version(const Invocation& call, Console& console) {
  if (!call.operands.empty()) return ask_profiler(call, console);
  // Scripts look for the first words of asprof's line.
  return print(call.as_asprof ? "Async-profiler 4.5 built on Belay " BELAY_VERSION
                                " (a compatible interface)\n"
                              : "Belay " BELAY_VERSION "\n");
}

}  // namespace belay::cli
