#pragma once

// How a session keeps only some of the samples that are taken: those inside windows, or of chosen threads.

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace belay {

// What held when a sample was taken. Blackbox files hold these bits.
namespace mark {
inline constexpr uint8_t kInWindow = 1;
inline constexpr uint8_t kChosenThread = 2;  // Through the Java API.
inline constexpr uint8_t kNotWalked = 4;     // No session wanted it, so only the audits count it.
}  // namespace mark

// The native functions whose entries open and close a window. Either may be empty.
struct WindowEdges {
  std::string begin;
  std::string end;
  bool ttsp = false;  // In place of both.

  bool operator==(const WindowEdges&) const = default;
  bool any() const { return *this != WindowEdges(); }
};

inline constexpr std::string_view kTtspEngine = "ttsp";

struct Narrowing {
  static constexpr size_t kMostRanges = 128;  // They go in a blackbox's header.
  static constexpr const char* kNoteEnd = " were kept, as asked.";

  bool to_windows = false;
  bool to_threads = false;
  std::vector<std::pair<uint32_t, uint32_t>> ids;  // The first and last of each range of kernel ids.

  bool any() const { return to_windows || to_threads; }
  bool keeps_thread(uint32_t thread, uint8_t marks) const {
    return !to_threads || (marks & mark::kChosenThread) != 0 || std::ranges::any_of(ids, [&](auto range) {
      return range.first <= thread && thread <= range.second;
    });
  }
  bool keeps(uint32_t thread, uint8_t marks) const {
    return (marks & mark::kNotWalked) == 0 && (!to_windows || (marks & mark::kInWindow) != 0) &&
           keeps_thread(thread, marks);
  }
  // Those that every sample which it keeps has.
  uint8_t needed_marks() const {
    return (to_windows ? mark::kInWindow : 0) | (to_threads && ids.empty() ? mark::kChosenThread : 0);
  }
  // For the quality statement, if any().
  std::string note() const {
    return std::string("Only samples") + (to_threads ? " of the threads that filter chose" : "") +
           (to_windows ? " inside windows" : "") + kNoteEnd;
  }
  static bool is_note(std::string_view text) { return text.ends_with(kNoteEnd); }
};

}  // namespace belay
