// Tells the JVM's everyday fault handler from the one that it installs to report a crash.

#include "agent/resident/actions.h"
#include "agent/resident/faults.h"
#include "safety/platform/loaded_code.h"

namespace belay::resident {
namespace {

constinit AddressRange libjvm;
constinit struct sigaction everyday{};

bool is_in_libjvm(const struct sigaction& action) {
  return libjvm.contains(Address::of(reinterpret_cast<void*>(action.sa_sigaction)));
}

// HotSpot has one handler for all of these. Other libraries seldom take the first two, and a crash never
// does.
void find_everyday_handler(JavaVM* vm) {
  libjvm = code_around(reinterpret_cast<void*>(vm->functions->GetEnv));
  const Handler for_java_code = current_action(SIGQUIT).sa_sigaction;  // As for sun.misc.Signal.
  for (const int signal : {SIGXFSZ, SIGPIPE, SIGFPE, SIGILL, SIGBUS, SIGSEGV}) {
    if (const struct sigaction action = current_action(signal);
        is_in_libjvm(action) && action.sa_sigaction != for_java_code) {
      everyday = action;
      return;
    }
  }
}

}  // namespace

// In front of the crash handler, our own faults and warnings would end up in the report.
Guard guard_faults(JavaVM* vm) {
  if (!libjvm.begin && vm != nullptr) find_everyday_handler(vm);
  const struct sigaction front = current_action(SIGSEGV);
  if (has_handler(everyday) && is_in_libjvm(front) && front.sa_sigaction != everyday.sa_sigaction) {
    return Guard::kJvmCrashing;
  }
  return step_in_front_of_faults(everyday);
}

}  // namespace belay::resident
