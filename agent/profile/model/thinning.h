#pragma once

#include <cstddef>
#include <cstdint>

#include "agent/profile/model/breather.h"
#include "agent/profile/model/sample_log.h"

namespace belay::profile {

// How many entries the logs have that can be thinned: all but those of snapshots.
size_t thinnable_entries(const SampleLogs& logs);

struct Allowance {
  size_t entries;
  // For each 2,048 of an event, so many more may be left if that lets every thread keep its own totals.
  size_t spare = 512;
};

// Leaves about the allowance, as if old samples had been taken at longer intervals. One sample of a run,
// drawn by weight, takes the count and weight of all, so each event's totals stay exact and every stack that
// is left is a real one. A stack that is frequent in its thread keeps its own totals.
//
// The newest samples, up to half of the allowance, stay as they are. Before those, each doubling of age gets
// the same number of entries. Returns the time of the newest sample that was merged, or zero.
//
// A quarter of the allowance goes to the slowest spans of each doubling of age, which keep their samples.
// `later_spans` are those that ended after the logs did.
uint64_t thin(SampleLogs& logs, uint64_t now, const Allowance& allowance, Breather breather = Breather(),
              const SampleLog& later_spans = {});

}  // namespace belay::profile
