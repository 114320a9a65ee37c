#pragma once

// What writers share. write_profile checks the settings first, and the sink afterwards.

#include <string>

#include "agent/profile/model/profile.h"
#include "agent/profile/views/diff/comparison.h"
#include "agent/profile/writers/byte_sink.h"
#include "agent/profile/writers/output.h"

namespace belay::profile {

// What a summary's tables may take.
inline constexpr size_t kScreenLines = 28;

// "cpu, alloc", or "none".
std::string list_of(const std::vector<Metric>& metrics);
// The event that the settings name, or else the profile's first.
Metric chosen_metric(const Profile& profile, const OutputSettings& settings);
// All of the profile's, or the chosen one if it has none.
std::vector<Metric> every_metric(const Profile& profile, const OutputSettings& settings);
// The one that the settings name, or else every one.
std::vector<Metric> shown_metrics(const Profile& profile, const OutputSettings& settings);
// One line: the service, the process, the JVM and the length of the recording.
std::string describe(const Info& info);
// Why an event may have no samples.
std::string why_empty(const Profile& profile, Metric metric);

// For a profile that has an ending: when it came, and what threads did in the last seconds.
void write_post_mortem(const Profile& profile, const OutputSettings& settings, ByteSink& sink);

// Nothing if the profile has no spans.
void write_slow_spans(const Profile& profile, const OutputSettings& settings, ByteSink& sink);

// For a profile that has some.
void write_windows(const Profile& profile, const OutputSettings& settings, ByteSink& sink);

// JFR has an event for each sample, and the counts in collapsed stacks can be of any size.
Status check_jfr_size(const Profile& profile);

// Each format's file specializes it. A format without a writer fails to link.
template <Format>
void write_as(const Profile& profile, const OutputSettings& settings, ByteSink& sink);

void write_html_diff(const Comparison& comparison, const OutputSettings& settings, ByteSink& sink);

}  // namespace belay::profile
