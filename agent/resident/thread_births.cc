#include "agent/resident/thread_births.h"
namespace belay::resident {
void hook_thread_births() {}
}  // namespace belay::resident
