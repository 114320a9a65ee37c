#include "agent/cli/actions/actions.h"
#include "agent/cli/target/targets.h"

namespace belay::cli {

Outcome<> ps(const Invocation& call, Console& /*console*/) {
  if (!call.operands.empty()) return Failure{"ps takes no arguments"};
  return print(table_of_running_jvms());
}

}  // namespace belay::cli
