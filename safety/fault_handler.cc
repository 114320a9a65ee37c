#include "safety/fault_handler.h"

#include "safety/containment.h"
#include "safety/safe_access.h"

namespace belay {

bool handle_fault(const siginfo_t& info, void* context) {
  const bool sent_by_a_process = info.si_code <= 0;
  if (sent_by_a_process) return false;
  auto& interrupted = *static_cast<ucontext_t*>(context);
  return recover_guarded_read(interrupted) || abandon_contained_work(info, interrupted);
}

}  // namespace belay
