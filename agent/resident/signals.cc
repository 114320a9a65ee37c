#include "agent/resident/signals.h"

#include "agent/resident/backends.h"
#include "agent/resident/chain.h"

namespace belay::resident {
namespace {

constinit std::array<Chain, NSIG> signal_chains{};

// A perf event's may be a late one of ours. Any other, such as a failed assertion's, does what it would have.
[[gnu::noinline]] void end_by_own_trap(const struct sigaction& last, const siginfo_t& info) {
  constexpr int kFromPerfEvent = 6;
  if (info.si_code == kFromPerfEvent || last.sa_handler != SIG_DFL) return;
  libc::direct_sigaction(SIGTRAP, &last, nullptr);
  raise(SIGTRAP);
}

// The thread may have next to no stack left, so nothing here has a frame to speak of.
void handle_signal_at(size_t level, int signal, siginfo_t* info, void* context) {
  // The active backend is first, since an earlier one may have had the same descriptor numbers.
  const BackendTable* active = active_backend();
  if (active->on_signal(info, context)) return;
  for (const BackendTable* backend : known_backends()) {
    if (backend != active && backend->on_signal(info, context)) return;
  }
  const struct sigaction* last = signal_chains[signal].pass_down(level, signal, info, context, nullptr);
  if (signal == SIGTRAP && last != nullptr) end_by_own_trap(*last, *info);
}

constexpr const Handlers& kSignalHandlers = kHandlersCalling<handle_signal_at>;

}  // namespace

bool holds_signal(int signal) { return level_of(kSignalHandlers, current_action(signal)) != kLevels; }

bool claim_signal(int signal, bool share) {
  if (signal <= 0 || signal >= NSIG) return false;
  Chain& chain = signal_chains[signal];
  const struct sigaction found = current_action(signal);
  if (const size_t level = level_of(kSignalHandlers, found); level != kLevels) {
    chain.note_front(level);
    return share || !has_handler(chain.replaced(level));
  }
  if (has_handler(found) && !share) return false;
  struct sigaction ours{};
  // A runtime with small stacks of its own, such as Go's, gives its threads an alternate one.
  ours.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  ours.sa_mask = all_but_faults();
  return chain.step_in_front(signal, kSignalHandlers, found, ours);
}

}  // namespace belay::resident
