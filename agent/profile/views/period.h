#pragma once

// Which period a Selection means, and which part of a sample lies in it.

#include <optional>
#include <string>
#include <vector>

#include "agent/plumbing/calendar.h"
#include "agent/profile/model/profile.h"
#include "agent/schema/selection.h"
#include "safety/result.h"

namespace belay::profile {

// From its start to its end or its last sample. Nothing if it has no times.
std::optional<Period> extent_of(const Profile& profile);

// The times for which there is data.
class Coverage {
 public:
  Coverage() = default;
  explicit Coverage(std::vector<Period> recordings);

  bool empty() const { return runs_.empty(); }
  Period whole() const { return {runs_.front().from, runs_.back().to}; }
  // In order, with a gap of over a second between each and the next.
  const std::vector<Period>& runs() const { return runs_; }

 private:
  std::vector<Period> runs_;
};

// An edge that was not given stays open. A time of day is the latest that `data` holds, or else the nearest
// to it; beside another edge, it is the nearest on its own side of that.
Result<Period> resolve(const Selection& selection, const Period& data);
// The same, but it fails unless there is data in the period, and then says where there is.
Result<Period> resolve(const Selection& selection, const Coverage& coverage);

// The one in which to answer.
calendar::Zone zone_of(const Selection& selection);
// To the millisecond: "2026-03-04 14:05:00+01:00 to 2026-03-04 14:06:00.25+01:00". Of many, the first and
// last few.
std::string periods_text(const std::vector<Period>& periods, calendar::Zone zone);

// The parts of a sample in adjacent periods add up to its weight exactly. So do a timer's counts, since it is
// cut between its ticks. A wait counts in each period that it reaches into. A span is never cut: it is of the
// period in which it ended.
std::optional<Sample> part_within(const Period& period, const Info& info, Sample sample);

}  // namespace belay::profile
