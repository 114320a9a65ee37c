#pragma once

#include <poll.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <span>

namespace belay {

using Deadline = std::chrono::steady_clock::time_point;
inline Deadline after(std::chrono::nanoseconds wait) { return Deadline::clock::now() + wait; }

// Polls through any EINTR. False if the deadline came first.
inline bool wait_until_ready(std::span<pollfd> watched, Deadline deadline) {
  for (;;) {
    const int64_t left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - Deadline::clock::now()).count();
    const auto timeout = static_cast<int>(std::clamp<int64_t>(left, 0, INT32_MAX));
    if (poll(watched.data(), watched.size(), timeout) > 0) return true;
    if (left <= 0) return false;
  }
}

inline bool wait_until_ready(int fd, int16_t events, Deadline deadline) {
  pollfd watched{fd, events, 0};
  return wait_until_ready({&watched, 1}, deadline);
}

}  // namespace belay
