#pragma once

// The root frames of `sched` and `record-cpu`. Signal-safe.

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <string_view>

#include "agent/capture/generation.h"
#include "agent/capture/names.h"

namespace belay::capture {

// Empty for a thread that has ended.
inline std::string_view policy_frame_of(pid_t thread) {
  static constexpr std::array<std::string_view, 8> kByNumber = {
      "[SCHED_OTHER]", "[SCHED_FIFO]",     "[SCHED_RR]", "[SCHED_BATCH]", "",
      "[SCHED_IDLE]",  "[SCHED_DEADLINE]", "[SCHED_EXT]"};
  const auto policy = static_cast<size_t>(syscall(SYS_sched_getscheduler, thread) & ~SCHED_RESET_ON_FORK);
  return policy < kByNumber.size() ? kByNumber[policy] : "";
}

inline int current_cpu() {
  unsigned cpu = 0;
  syscall(SYS_getcpu, &cpu, nullptr, nullptr);
  return static_cast<int>(cpu);
}

// Gives how many it wrote, at most kMostSchedulingFrames.
[[gnu::noinline]] inline size_t write_scheduling_frames(record::Frame* room, record::Event event,
                                                        pid_t thread, const Generation& generation,
                                                        const hotspot::Layout& layout, const Pin& pin) {
  hotspot::Reader<SafeAccess> read;
  Names names(read, layout, generation.store().dictionary(), pin);
  size_t count = 0;
  const auto add = [&](std::string_view text) {
    if (text.empty()) return;
    if (const auto id = names.of_text(text)) room[count++] = {record::FrameKind::kStub, *id, 0};
  };
  if (generation.settings().policy_frames) add(policy_frame_of(thread));
  // These two are always taken on the thread itself.
  if (generation.settings().cpu_frames &&
      (event == record::Event::kCpu || event == record::Event::kCounter)) {
    constexpr std::string_view kStart = "[CPU-";
    std::array<char, 24> text{};
    char* end = std::to_chars(std::ranges::copy(kStart, text.begin()).out, &text.back(), current_cpu()).ptr;
    *end++ = ']';
    add({text.data(), end});
  }
  return count;
}

}  // namespace belay::capture
