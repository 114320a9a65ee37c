#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "agent/schema/narrowing.h"

namespace belay::capture {

// Whether a window is open, and which threads the application has chosen. Each record takes both from here,
// so a session can leave samples out however late it sees them, and without narrowing another. Signal-safe.
class Marks {
 public:
  static constexpr size_t kThreadIds = size_t{1} << 22;  // The kernel's limit.
  static constexpr size_t kChosenBytes = kThreadIds / 8;

  uint8_t of(pid_t thread) const {
    const std::atomic<uint64_t>* word = word_of(thread);
    return (window_edges.load() % 2 != 0 ? mark::kInWindow : 0) |
           (word != nullptr && (word->load() & bit_of(thread)) != 0 ? mark::kChosenThread : 0);
  }
  bool any_session_wants(uint8_t marks) const { return (needed.load() & ~marks) == 0; }

  // It does nothing until there is room.
  void choose(pid_t thread, bool chosen) const {
    if (std::atomic<uint64_t>* word = word_of(thread))
      chosen ? word->fetch_or(bit_of(thread)) : word->fetch_and(~bit_of(thread));
  }
  bool has_room() const { return chosen_.load() != nullptr; }
  void give_room(std::byte* zeros) { chosen_.store(reinterpret_cast<std::atomic<uint64_t>*>(zeros)); }
  // Pages that were never written stay so.
  void choose_none() const {
    for (std::atomic<uint64_t>& word : std::span(chosen_.load(), kThreadIds / kBitsInWord)) {
      if (word.load() != 0) word.store(0);
    }
  }

  std::atomic<uint64_t> window_edges{0};  // How often a window has opened or closed.
  std::atomic<uint8_t> needed{0};         // By every session.

 private:
  static constexpr size_t kBitsInWord = 64;

  static uint64_t bit_of(pid_t thread) { return uint64_t{1} << (thread % kBitsInWord); }
  std::atomic<uint64_t>* word_of(pid_t thread) const {
    std::atomic<uint64_t>* words = chosen_.load();
    return words != nullptr && static_cast<size_t>(thread) < kThreadIds ? words + (thread / kBitsInWord)
                                                                        : nullptr;
  }

  std::atomic<std::atomic<uint64_t>*> chosen_{nullptr};
};

}  // namespace belay::capture
