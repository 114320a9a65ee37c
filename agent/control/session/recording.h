#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "agent/control/session/tracked.h"
#include "agent/plumbing/calendar.h"
#include "agent/profile/model/profile.h"
#include "agent/profile/model/thinning.h"
#include "agent/schema/selection.h"
#include "agent/sources/source.h"

namespace belay::control {

// To the second.
std::string clock_time(uint64_t wall_ns, calendar::Zone zone = {});

// The data of a session: its current period, and the history of a loop's earlier ones, which shares its names
// and stacks. It survives a stop, and `resume` adds to it. For the worker.
class Recording {
 public:
  using Alive = std::function<bool(uint32_t os_id)>;

  // The current period's.
  profile::Profile& profile() { return profile_; }
  profile::Quality& quality() { return profile_.quality(); }
  void count_time(uint64_t from, uint64_t until);
  uint64_t sampled_ns() const { return sampled_ns_; }  // In all periods, dropped ones too.
  void add_jvm_events(std::span<const profile::JvmEvent> events);

  // Copies that any thread can read. They say how they were thinned.
  profile::Profile period() const;
  Result<profile::Profile> history(const Selection& selection) const;
  // Of all periods together.
  profile::Info whole_info() const;
  profile::Quality whole_quality() const;
  uint64_t attempted() const { return past_.quality.attempted + profile_.quality().attempted; }
  // The time of the newest sample of this period that was thinned, or zero.
  uint64_t period_thinned_until() const { return period_thinned_ ? thinned_until_ : 0; }
  // For `status`.
  std::string reach() const;

  // The current period becomes history, or is dropped.
  void begin_period(profile::Info info, bool keep_last);

  Tracked& tracked(sources::Tracker& tracker) {
    return tracked_.try_emplace(&tracker, tracker).first->second;
  }
  std::map<sources::Tracker*, Tracked>& tracked() { return tracked_; }
  // Replaces the profile's samples of the tracker's event with those whose things survive now.
  void update_snapshot(sources::Tracker& tracker);

  size_t bytes() const;
  // These two change every id in the profile. The second thins old samples until about `most_bytes` are left.
  void prune(const Alive& alive, const profile::Breather& breather = profile::Breather());
  void shrink(size_t most_bytes, const Alive& alive, const profile::Breather& breather = profile::Breather());

 private:
  struct Past {
    profile::Info info;
    profile::Quality quality;
    profile::SampleLogs logs;
    profile::JvmLog jvm_log;
  };

  size_t tracked_count() const;
  size_t entries() const;
  void thin(profile::Allowance allowance, const profile::Breather& breather);

  profile::Profile profile_;
  Past past_;
  std::map<sources::Tracker*, Tracked> tracked_;
  uint64_t counted_until_ = 0;
  uint64_t sampled_ns_ = 0;
  uint64_t thinned_until_ = 0;
  bool period_thinned_ = false;
  size_t bytes_per_entry_ = 0;  // After the last shrinking.
};

}  // namespace belay::control
