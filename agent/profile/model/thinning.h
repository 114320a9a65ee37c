#pragma once

#include <cstddef>
#include <cstdint>

#include "agent/profile/model/breather.h"
#include "agent/profile/model/sample_log.h"

namespace belay::profile {

// How many entries the logs have that can be thinned: all but those of snapshots.
size_t thinnable_entries(const SampleLogs& logs);

// Leaves about `most` entries, as if old samples had been taken at longer intervals. One sample of a run,
// drawn by weight, takes the count and weight of all, so each event's totals stay exact and every stack that
// is left is a real one. Unless there are hundreds, threads keep their own totals, as do their frequent
// stacks.
//
// The newest samples, up to half of `most`, stay as they are. Before those, each doubling of age gets the
// same number of entries. Returns the time of the newest sample that was merged, or zero.
uint64_t thin(SampleLogs& logs, uint64_t now, size_t most, Breather breather = Breather());

}  // namespace belay::profile
