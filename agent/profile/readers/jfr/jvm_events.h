#pragma once

#include "agent/profile/readers/jfr/description.h"

namespace belay::profile::jfr {

// Adds a chunk's pauses, safepoints and heap use to the profile, whichever recorder wrote them.
void read_jvm_events(const ChunkHeader& header, const Chunk& chunk, const Description& about,
                     Profile& profile);

}  // namespace belay::profile::jfr
