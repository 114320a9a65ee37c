#include "agent/resident/faults.h"

#include <algorithm>
#include <atomic>

#include "agent/resident/backends.h"
#include "agent/resident/chain.h"

namespace belay::resident {
namespace {

constinit std::array<Chain, 2> fault_chains{};
constinit std::atomic<const struct sigaction*> jvm_action{nullptr};

Chain& fault_chain(int signal) { return fault_chains[signal == SIGSEGV ? 0 : 1]; }

[[gnu::noinline]] void die_by(int signal) {
  const struct sigaction by_default{};
  libc::direct_sigaction(signal, &by_default, nullptr);
  raise(signal);
}

void handle_fault_at(size_t level, int signal, siginfo_t* info, void* context) {
  const struct sigaction* jvm = jvm_action.load(std::memory_order_acquire);
  for (const BackendTable* backend : known_backends()) {
    if (backend->on_fault(info, context)) return;
  }
  const struct sigaction* last = fault_chain(signal).pass_down(level, signal, info, context, jvm);
  if (last == nullptr) return;
  if (has_handler(*last)) {
    call_handler(*last, signal, info, context);
  } else if (last->sa_handler == SIG_DFL || info->si_code > 0) {
    die_by(signal);
  }
}

constexpr const Handlers& kFaultHandlers = kHandlersCalling<handle_fault_at>;

Guard guard(int signal) {
  Chain& chain = fault_chain(signal);
  const struct sigaction found = current_action(signal);
  if (const size_t level = level_of(kFaultHandlers, found); level != kLevels) {
    chain.note_front(level);
    return Guard::kInPlace;
  }
  struct sigaction ours{};
  ours.sa_flags = SA_SIGINFO | SA_RESTART | (found.sa_flags & (SA_ONSTACK | SA_NODEFER));
  // A handler that blocks not even its own signal may leave by longjmp, and would never undo our mask.
  ours.sa_mask = (found.sa_flags & SA_NODEFER) != 0 ? found.sa_mask : all_but_faults();
  const bool is_first = !chain.ever_in_front();
  if (!chain.step_in_front(signal, kFaultHandlers, found, ours)) return Guard::kDisplaced;
  return is_first ? Guard::kInPlace : Guard::kRestored;
}

}  // namespace

Guard step_in_front_of_faults(const struct sigaction& jvm) {
  jvm_action.store(&jvm, std::memory_order_release);  // Acquired in handle_fault_at.
  return std::max(guard(SIGSEGV), guard(SIGBUS));
}

bool faults_guarded() {
  return level_of(kFaultHandlers, current_action(SIGSEGV)) != kLevels &&
         level_of(kFaultHandlers, current_action(SIGBUS)) != kLevels;
}

}  // namespace belay::resident
