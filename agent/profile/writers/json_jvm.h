#pragma once

// The JVM's pauses, safepoints and heap use, as members to add to an object. What is unknown is left out.

#include "agent/profile/model/profile.h"
#include "agent/profile/writers/json_text.h"

namespace belay::profile {

Json json_jvm_totals(const JvmLog& log);
// By bucket of the report's timeline, as viewer/jvm.js describes it.
Json json_jvm_timeline(const Profile& profile);

}  // namespace belay::profile
