#pragma once

#include <array>
#include <compare>
#include <string_view>

#include "agent/profile/model/profile.h"

namespace belay::profile {

enum class Activity : uint8_t { kRunning, kLock, kWait, kIo, kSleep, kSafepoint, kCarrier, kUnsampled };
// For programs.
inline constexpr std::array<std::string_view, 8> kActivityNames = {
    "running", "lock", "wait", "io", "sleep", "safepoint", "carrier", "unsampled"};

// What a thread was doing.
struct Cause {
  Activity activity = Activity::kUnsampled;
  StringId subject = 0;  // The class that it waited for, or the safepoint's frame. Zero if unknown.
  FrameId site = 0;      // The application's.

  auto operator<=>(const Cause&) const = default;
};

// Of a sample of cpu, wall or lock: by its state and its stack.
Cause cause_of(const Profile& profile, const Sample& sample);

}  // namespace belay::profile
