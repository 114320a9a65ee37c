#pragma once

// The options of perf events.

#include <string>
#include <string_view>

#include "agent/options/draft.h"

namespace belay::options {

// For a name that is none of Belay's own events. False if it is more likely a slip for one than a function.
bool names_a_counter(std::string_view name);
std::string suggest_event(std::string_view name);
Status add_counter(Draft& draft, std::string_view name);

// Zero stands for the event's default.
Result<uint64_t> parse_event_count(std::string_view text);
Status settle_counting(Draft& draft);

// In a list of events, turns the commas inside pmu/a,b/ into colons.
std::string join_pmu_terms(std::string events);

}  // namespace belay::options
