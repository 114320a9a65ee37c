#pragma once

// Where the time of a span went.

#include <functional>
#include <span>
#include <vector>

#include "agent/profile/views/activity.h"

namespace belay::profile {

struct SpanPart {
  Cause cause;
  uint64_t ns = 0;
  FrameId holder = 0;  // Where the lock's holder mostly was. Zero if unknown.
};

// Calls visit(span, parts) for each of the profile's spans that is not inside another. The parts add up to
// its length, and the longest is first. There is one for all its running, at the site that has the most of
// it.
void break_down_spans(const Profile& profile,
                      const std::function<void(const Sample&, std::span<const SpanPart>)>& visit);

}  // namespace belay::profile
