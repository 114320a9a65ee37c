#include "agent/sources/signal_choice.h"

#include <csignal>

#include "agent/plumbing/formatted.h"

namespace belay::sources {

// These two are ignored by default, so a library that resets them does no harm. SIGURG is never shared: its
// owner may be Go, which sends it to one thread and waits, and the kernel drops it if ours is pending there.
// SIGWINCH comes to the whole process, and so never merges with ours.
Result<int> choose_signal(const resident::ResidentTable& resident, int wanted) {
  if (wanted == 0 && resident.claim_signal(SIGURG, false)) return SIGURG;
  const int signal = wanted != 0 ? wanted : SIGWINCH;
  if (resident.claim_signal(signal, true)) return signal;
  return Error{formatted("Signal {} cannot be used for sampling in this process", signal)};
}

}  // namespace belay::sources
