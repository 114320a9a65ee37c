#pragma once

// The options that name Java methods.

#include <string_view>

#include "agent/options/draft.h"

namespace belay::options {

// CLASS.METHOD[DESCRIPTOR][:TIME]. An empty value only names the event, as for a dump.
Status add_traced(Draft& draft, std::string_view value);

// Takes `interval` if it is a count of calls. For when every item has been seen.
Status settle_traced(Draft& draft);

}  // namespace belay::options
