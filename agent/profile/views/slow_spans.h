#pragma once

// Why the slow spans were slow, for the summary, JSON and the report.

#include <optional>
#include <string>
#include <vector>

#include "agent/profile/model/profile.h"
#include "agent/profile/views/activity.h"
#include "agent/schema/output_settings.h"

namespace belay::profile {

struct SlowSpans {
  // Names are spelled, and empty if unknown.
  struct Part {
    Activity activity;
    std::string subject;
    std::string site;
    std::string holder;
    uint64_t ns = 0;

    // "waiting for a lock (a.Stock) in a.Shop.buy:12, held in a.Shop.audit:40"
    std::string text() const;
  };
  struct Span {
    Sample sample;
    std::string name;
    std::vector<std::string> labels;
    std::vector<Part> parts;  // They add up to its length. The longest is first.
  };
  // The spans that have the same main reason: the part that most exceeds its share of a typical span.
  struct Reason {
    Part part;  // Its time is the sum over those spans.
    SampleTotals spans;
    size_t slowest = 0;  // The place of theirs in `slowest`.
  };

  Profile part;  // The slow spans and their samples, under the ids of the profile that they came from.
  uint64_t least_ns = 0;
  SampleTotals slow;
  SampleTotals typical;
  std::vector<Reason> reasons;  // The most frequent first.
  std::vector<Span> slowest;    // In that order. After the first hundred come the other reasons' slowest.

  std::string headline() const;
};

// Those that the profile was selected for, or else its slowest hundredth. Nothing if it has no spans.
std::optional<SlowSpans> explain_slow_spans(const Profile& profile, const OutputSettings& settings);

}  // namespace belay::profile
