#pragma once

// The JVM's pauses, safepoints and heap use over a profile's period.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "agent/record/jvm_event.h"

namespace belay::profile {

using record::JvmEvent;
using JvmLog = std::vector<JvmEvent>;  // In no particular order.

// Makes one event of two of the same family. Counts, sums and extremes stay exact.
void absorb(JvmEvent& into, const JvmEvent& other);
// All of a family as one event; nothing if there is none.
std::optional<JvmEvent> sum_of(const JvmLog& log, JvmEvent::Kind family);

// What of an event lies from `from` on and before `to`. The parts in adjacent periods add up to the whole. A
// pause counts in the period in which it began.
std::optional<JvmEvent> part_between(const JvmEvent& event, uint64_t from, uint64_t to);

// If there are more than `most` events, neighbours are merged, over periods that grow with their age.
void coarsen(JvmLog& log, size_t most);

}  // namespace belay::profile
