#include "agent/resident/chain.h"

#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>

#include "safety/platform/machine.h"

namespace belay::resident {
namespace {

// A library may have left, and been unloaded, without our seeing it.
bool is_mapped(const struct sigaction& action) {
  if (!has_handler(action)) return true;
  const ErrnoGuard errno_guard;
  const auto code = reinterpret_cast<uintptr_t>(action.sa_sigaction);
  unsigned char in_memory = 0;
  return syscall(SYS_mincore, machine::page_start(code), 1, &in_memory) == 0 || errno != ENOMEM;
}

}  // namespace

size_t level_of(const Handlers& handlers, const struct sigaction& action) {
  return std::ranges::find(handlers, action.sa_sigaction) - handlers.begin();
}

void call_handler(const struct sigaction& action, int signal, siginfo_t* info, void* context) {
  if ((action.sa_flags & SA_SIGINFO) != 0) {
    action.sa_sigaction(signal, info, context);
  } else {
    action.sa_handler(signal);
  }
}

bool Chain::step_in_front(int signal, const Handlers& handlers, const struct sigaction& found,
                          struct sigaction ours) {
  const size_t used = used_.load(std::memory_order_relaxed);
  size_t level = 0;
  while (level < used && levels_[level].replaced.sa_sigaction != found.sa_sigaction) ++level;
  if (level == kLevels) return false;
  if (level == used) {
    levels_[level] = {found, front_};
    used_.store(used + 1, std::memory_order_release);  // Acquired in pass_down.
  }
  spent_.fetch_and(~(1U << level));
  ours.sa_sigaction = handlers[level];
  struct sigaction replaced{};
  if (libc::direct_sigaction(signal, &ours, &replaced) != 0) return false;
  if (replaced.sa_sigaction != found.sa_sigaction) {  // Yet another came in between, and must not be lost.
    libc::direct_sigaction(signal, &replaced, nullptr);
    return false;
  }
  note_front(level);
  return true;
}

// If another library's handler is in front, this signal came to us through it.
[[gnu::noinline]] uintptr_t Chain::levels_of_front_handler(int signal) const {
  const Handler front = current_action(signal).sa_sigaction;
  uintptr_t levels = 0;
  for (size_t level = 0; level < used_.load(std::memory_order_acquire); ++level) {
    if (levels_[level].replaced.sa_sigaction == front) levels |= uintptr_t{1} << level;
  }
  return levels;
}

// A library that steps in front a second time forgets whom it used to call, and calls the very level that
// calls it. The kernel passes a null uc_link and ignores it afterwards, so that can carry the set of levels
// whose handlers have seen this signal.
const struct sigaction* Chain::pass_down(size_t level, int signal, siginfo_t* info, void* context,
                                         const struct sigaction* none_left) const {
  if (level >= used_.load(std::memory_order_acquire)) return none_left;
  if (none_left != nullptr && levels_[level].replaced.sa_sigaction == none_left->sa_sigaction)
    return none_left;
  ucontext_t*& link = static_cast<ucontext_t*>(context)->uc_link;
  ucontext_t* const received = link;
  const uintptr_t seen = reinterpret_cast<uintptr_t>(received) | levels_of_front_handler(signal);
  while (((seen >> level) & 1) != 0 || !is_mapped(levels_[level].replaced)) {
    if (levels_[level].beneath == 0) return none_left;
    level = levels_[level].beneath - 1;
  }
  const struct sigaction& next = levels_[level].replaced;
  if (!has_handler(next)) return &next;
  // A crash handler may return, and count on the fault's coming again to end the process.
  static constexpr struct sigaction kByDefault{};
  if ((next.sa_flags & SA_RESETHAND) != 0 && ((spent_.fetch_or(1U << level) >> level) & 1) != 0)
    return &kByDefault;
  link = reinterpret_cast<ucontext_t*>(seen | (uintptr_t{1} << level));
  call_handler(next, signal, info, context);
  link = received;
  return nullptr;
}

}  // namespace belay::resident
