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

}  // namespace belay::profile
