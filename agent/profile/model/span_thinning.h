#pragma once

#include <functional>
#include <optional>

#include "agent/profile/model/breather.h"
#include "agent/profile/model/span_index.h"

namespace belay::profile {

struct SpanShare {
  size_t entries;  // For the spans that are kept, and their samples.
  size_t periods;  // They have equal parts of it.
  // Nothing for a span that thinning is going to leave alone.
  std::function<std::optional<size_t>(const Sample&)> period_of;
};

// Before thinning: chooses the slowest spans of each period, which must stay as they are with their samples.
// The other spans and their samples get kInSomeSpan, and lose their ids. `later` has the spans that ended
// after the logs did.
SpanIndex keep_slowest_spans(SampleLogs& logs, const SampleLog& later, const SpanShare& share,
                             Breather& breather);

// With its strand go the ids that told which request it was part of.
void loosen(Sample& sample, uint64_t strand);

}  // namespace belay::profile
