#include "agent/cli/target/native_stacks.h"

namespace belay::cli {

Outcome<std::string> native_stacks(const Process& /*process*/, std::chrono::nanoseconds /*patience*/) {
  return Failure{"This build of belay cannot print native stacks",
                 "Install libunwind-dev and build it again."};
}

}  // namespace belay::cli
