#pragma once

// Pyroscope's server reads no labels from a recording. It looks a sample's context id up in a table that its
// agent uploads, so Belay's labels are entered in that table.

#include "agent/resident/tables.h"

namespace belay::resident {

// As in ResidentTable.
void link_pyroscope(JNIEnv* jni);

// The agent's id for the context's labels. Zero without the agent, or when it has been given too many.
uint64_t pyroscope_id_of(JNIEnv* jni, const ThreadContext& context);

}  // namespace belay::resident
