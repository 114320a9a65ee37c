#pragma once

// The times of a Selection, as people type them.

#include <string>
#include <string_view>

#include "agent/schema/selection.h"
#include "safety/result.h"

namespace belay::options {

// A time of day, a date and time, a period before the end, or one "ago", which counts from the present. A
// date without an offset is in this process's zone. An error lists the forms.
Result<Moment> parse_moment(std::string_view typed);

// In nanoseconds. Unlike parse_period it needs a unit: people mean minutes as often as seconds.
Result<uint64_t> parse_length(std::string_view typed);

// An instant or a time of day, as parse_moment reads it back.
std::string spelled(const Moment& moment);

}  // namespace belay::options
