#pragma once

// The options for windows, for chosen threads and for added frames. Setters are as in draft.h.

#include "agent/options/draft.h"

namespace belay::options {

inline constexpr std::string_view kFeatureNames = "comptask vtable pcaddr";

Status set_ttsp(Draft& draft, std::string_view value);
Status set_begin(Draft& draft, std::string_view value);
Status set_end(Draft& draft, std::string_view value);
Status set_filter(Draft& draft, std::string_view value);
Status set_features(Draft& draft, std::string_view value);

// Once the events that were named are settled: adds their companions to a session that starts.
Status settle_companions(Draft& draft);

}  // namespace belay::options
