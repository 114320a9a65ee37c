#pragma once

#include "agent/profile/model/profile.h"
#include "agent/profile/views/period.h"
#include "agent/profile/views/sample_filter.h"
#include "agent/profile/views/slow_selection.h"
#include "agent/schema/formats.h"
#include "agent/schema/selection.h"
#include "safety/result.h"

#include <optional>

namespace belay::profile {

// The chosen samples, in a profile that shares the original's tables. Its start and duration are those of the
// period within the data. If the period has no data, or no sample passes the filters, the error says what
// there is.
Result<Profile> select(const Profile& profile, const Selection& selection);

// For a session that was started with `slowerthan`, whose output must not fail: if no span was that slow, the
// whole profile with a note. JFR is for keeping, and always gets all.
Profile slow_or_whole(Profile profile, uint64_t slower_than_ns, Format format);

// As `select`, in steps, for recordings that are too many to hold at once: cut each, merge the parts, and
// finish.
class Selector {
 public:
  Selector(const Selection& selection, const Period& period)
      : selection_(selection), period_(period), filter_(selection) {
    if (selection.slower_than_ns != 0) slow_.emplace(selection.slower_than_ns, period, filter_);
  }
  Selector(const Selector&) = delete;

  // If slow spans are asked for, it must survey each recording of the period first, and tells how far back to
  // cut.
  SlowSelector* slow() { return slow_ ? &*slow_ : nullptr; }

  // Fails if samples lack the times or threads to select by. Until `finish`, the quality is the whole
  // recording's.
  Result<Profile> cut(const Profile& recording);
  // Makes the quality statement true of what is left, and adds what was selected to it.
  Status finish(Profile& parts, const Coverage& coverage) const;

 private:
  void cut_snapshots(const Profile& recording, const Period& extent, Profile& part);
  bool admits(const Sample& sample) { return slow_ ? slow_->holds(sample) : filter_.admits(sample); }
  Notes notes_on_period(const Info& info, const Coverage& coverage) const;

  const Selection& selection_;
  Period period_;
  SampleFilter filter_;
  std::optional<SlowSelector> slow_;
  std::array<uint64_t, kMetrics.size()> snapshot_times_{};  // Of the latest that were taken in.
};

}  // namespace belay::profile
