#pragma once

#include <algorithm>

#include "agent/profile/writers/output.h"

namespace belay::fuzz {

// Whatever a reader accepts, every writer must cope with. Writing takes ten times as long as reading, so
// libFuzzer gives each input to one writer, and mutations reach the others. A replay gives it to all.
inline void write_every_format(const profile::Profile& profile, std::string_view input) {
  const auto bit = [&](int index) { return ((input.size() >> index) & 1) != 0; };
  const size_t chosen = std::hash<std::string_view>{}(input) % kFormats.size();
  OutputSettings settings{
      .total = bit(0), .threads = bit(1), .simple = bit(2), .norm = bit(3), .sig = bit(4), .reverse = bit(5)};
  // JFR has an event for each sample, so a few bytes of input can rightly take minutes.
  const bool many_samples = std::ranges::any_of(
      profile.metrics(), [&](Metric metric) { return profile.totals(metric).count > 1000; });
  for (size_t format = 0; format < kFormats.size(); ++format) {
    if (BELAY_EXPLORING && format != chosen) continue;
    settings.format = static_cast<Format>(format);
    if (many_samples && settings.format == Format::kJfr) continue;
    profile::StringSink sink;
    static_cast<void>(profile::write_profile(profile, settings, sink));
  }
}

}  // namespace belay::fuzz
