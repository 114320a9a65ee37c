#pragma once

#include "agent/profile/model/profile.h"
#include "agent/profile/writers/byte_sink.h"
#include "agent/schema/output_settings.h"
#include "safety/result.h"

namespace belay::profile {

// Writes the profile and flushes the sink. Fails if the sink does, or, before writing anything, if the
// settings name an event that the profile does not hold.
Result<Notes> write_profile(const Profile& profile, const OutputSettings& settings, ByteSink& sink);

// What write_profile would return if its sink took everything.
Result<Notes> check_output(const Profile& profile, const OutputSettings& settings);

// Compares two profiles, as a table of the largest changes (kSummary) or a differential flame graph
// (kFlameGraph). Fails for other formats, and if the two have no event in common.
Result<Notes> write_diff(const Profile& before, const Profile& after, const OutputSettings& settings,
                         ByteSink& sink);

}  // namespace belay::profile
