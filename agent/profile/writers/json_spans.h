#pragma once

#include "agent/profile/views/slow_spans.h"
#include "agent/profile/writers/json_text.h"

namespace belay::profile {

// The same in JSON output and in the report.
Json json_slow_spans(const SlowSpans& spans);

}  // namespace belay::profile
