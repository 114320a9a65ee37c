#pragma once

#include <functional>
#include <vector>

#include "agent/profile/model/profile.h"
#include "agent/profile/model/span_index.h"
#include "agent/profile/views/sample_filter.h"
#include "agent/schema/selection.h"

namespace belay::profile {

// Selection::slower_than_ns. The period and the filter choose among the spans, and a span brings all of its
// samples, which can be in an earlier recording than itself.
class SlowSelector {
 public:
  SlowSelector(uint64_t least_ns, const Period& period, SampleFilter& filter)
      : least_ns_(least_ns), period_(period), reach_(period), filter_(filter) {}

  // For each recording of the period, before any is cut.
  void survey(const Profile& recording);
  // The period, from the start of its earliest slow span on.
  const Period& reach() const { return reach_; }
  // Adds the slow spans and their samples to the part, and sums the others in its `typical`.
  void cut(const Profile& recording, Profile& part);
  // Of the recording that was cut last.
  bool holds(const Sample& sample) const { return index_.holds(sample); }

  uint64_t thinned_slow() const { return thinned_slow_; }
  Status check_any_spans() const;
  // Fails if no span was slow.
  Result<Notes> verdict() const;

 private:
  struct Found {
    Period wall;
    uint32_t strand;
    uint32_t os_id;
  };

  bool is_chosen(const Info& info, const Sample& sample);
  bool is_slow(const Sample& span) const { return is_unthinned(span) && span.weight >= least_ns_; }
  void index_for(const Profile& recording);
  void sum_typical(const Profile& recording, Profile& part);

  uint64_t least_ns_;
  Period period_;
  Period reach_;
  SampleFilter& filter_;
  std::vector<Found> found_;
  SpanIndex index_;
  uint64_t threshold_ns_ = 0;  // The highest with which spans were recorded.
  uint64_t spans_ = 0;         // In the period.
  uint64_t chosen_ = 0;        // Those of them that pass the filter,
  uint64_t longest_ns_ = 0;    // and the longest of these.
  uint64_t thinned_slow_ = 0;  // At least so many.
};

}  // namespace belay::profile
