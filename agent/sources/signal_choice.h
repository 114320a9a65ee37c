#pragma once

#include "agent/resident/tables.h"
#include "safety/result.h"

namespace belay::sources {

// Claims `wanted`, even from another owner; or, if that is zero, a signal that cannot end the process.
// Sources can share one: each timer's signal is queued by itself, and carries a cookie.
Result<int> choose_signal(const resident::ResidentTable& resident, int wanted);

}  // namespace belay::sources
