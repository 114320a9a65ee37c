#pragma once

// Our place among the handlers of one signal.
//
// A library that displaces our handler keeps it, to call it or to put it back. So each time that we return to
// the front it is with another handler, one level up, which passes signals to the action that it replaced.

#include <array>
#include <atomic>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "agent/resident/actions.h"

namespace belay::resident {

inline constexpr size_t kLevels = 16;
using Handlers = std::array<Handler, kLevels>;  // One for each level.
template <void (*Handle)(size_t level, int signal, siginfo_t* info, void* context)>
constexpr Handlers kHandlersCalling = []<size_t... Levels>(std::index_sequence<Levels...>) {
  return Handlers{
      [](int signal, siginfo_t* info, void* context) { Handle(Levels, signal, info, context); }...};
}(std::make_index_sequence<kLevels>());

// kLevels if the action is not ours. Signal-safe.
size_t level_of(const Handlers& handlers, const struct sigaction& action);

// Signal-safe.
void call_handler(const struct sigaction& action, int signal, siginfo_t* info, void* context);

class Chain {
 public:
  // For the worker. Installs `ours`, with the handler of the right level, in place of `found`. False when the
  // levels are spent, or another library came in between.
  bool step_in_front(int signal, const Handlers& handlers, const struct sigaction& found,
                     struct sigaction ours);
  // For the worker: a library that leaves puts back the level that it had displaced.
  void note_front(size_t level) { front_ = level + 1; }
  bool ever_in_front() const { return front_ != 0; }
  const struct sigaction& replaced(size_t level) const { return levels_[level].replaced; }

  // Signal-safe. Gives a signal that reached this level to the next handler that has not seen it. Returns
  // null if one took it. Otherwise it returns the action that is no handler, or `none_left`.
  const struct sigaction* pass_down(size_t level, int signal, siginfo_t* info, void* context,
                                    const struct sigaction* none_left) const;

 private:
  struct Level {
    struct sigaction replaced;
    // One more than the level that its library displaced at first; zero if it came before us.
    size_t beneath;
  };

  uintptr_t levels_of_front_handler(int signal) const;

  std::array<Level, kLevels> levels_{};  // Each is written once, before it counts as used.
  std::atomic<size_t> used_{0};
  mutable std::atomic<uint32_t> spent_{0};  // Levels whose handler has SA_RESETHAND, and has had its signal.
  size_t front_ = 0;                        // One more than the level last seen in front.
};

}  // namespace belay::resident
