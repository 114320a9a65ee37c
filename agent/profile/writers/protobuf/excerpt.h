#pragma once

// Profiles for a receiver, which takes them in small messages and keeps no time but each message's own.

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "agent/profile/model/profile.h"
#include "agent/schema/output_settings.h"

namespace belay::profile {

// Some of a profile's samples of one event, and the period that they cover.
struct Excerpt {
  const Profile& profile;
  Metric metric;
  std::span<const Sample> samples;
  uint64_t start_wall_ns = 0;
  uint64_t duration_ns = 0;
};

using Attributes = std::vector<std::pair<std::string, std::string>>;

inline constexpr std::string_view kUnknownService = "unknown_service:java";

// Both add up equal samples, and neither is compressed. A receiver makes a series of each set of labels, so
// a class is a leaf frame, and threads are left out unless the settings ask for them.
// `resource` overrides what the profile says of its process.
std::string as_otlp(const Excerpt& excerpt, const OutputSettings& settings, const Attributes& resource);
std::string as_pprof(const Excerpt& excerpt, const OutputSettings& settings);

}  // namespace belay::profile
