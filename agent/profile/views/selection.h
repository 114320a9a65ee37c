#pragma once

#include "agent/profile/model/profile.h"
#include "agent/profile/views/period.h"
#include "agent/profile/views/sample_filter.h"
#include "agent/schema/selection.h"
#include "safety/result.h"

namespace belay::profile {

// The chosen samples, in a profile that shares the original's tables. Its start and duration are those of the
// period within the data. If the period has no data, or no sample passes the filters, the error says what
// there is.
Result<Profile> select(const Profile& profile, const Selection& selection);

// The same in steps, for recordings that are too many to hold at once: cut each, merge the parts, and finish.
class Selector {
 public:
  Selector(const Selection& selection, const Period& period)
      : selection_(selection), period_(period), filter_(selection) {}

  // Fails if samples lack the times or threads to select by. Until `finish`, the quality is the whole
  // recording's.
  Result<Profile> cut(const Profile& recording);
  // Makes the quality statement true of what is left, and adds what was selected to it.
  Status finish(Profile& parts, const Coverage& coverage) const;

 private:
  void cut_snapshots(const Profile& recording, const Period& extent, Profile& part);
  Notes notes_on_period(const Info& info, const Coverage& coverage) const;

  const Selection& selection_;
  Period period_;
  SampleFilter filter_;
  std::array<uint64_t, kMetrics.size()> snapshot_times_{};  // Of the latest that were taken in.
};

}  // namespace belay::profile
