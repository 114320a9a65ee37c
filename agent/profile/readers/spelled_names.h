#pragma once

// Frames and classes from formats that have only their spelling.

#include <optional>
#include <string_view>

#include "agent/profile/model/profile.h"

namespace belay::profile {

// Of any program's output, to be shown just as it was spelled. A suffix such as _[j] gives its type.
Frame foreign_frame(Profile& profile, std::string_view text);

// Of Belay's output, as it was before it was spelled, so that any spelling can be asked for again. `file` is
// its source file or library. Without a type, it is guessed from the name.
Frame own_frame(Profile& profile, std::string_view text, std::string_view file,
                std::optional<FrameType> type);

// What a sample of the metric has as its class, from `java.lang.String[]`.
StringId spelled_class(Profile& profile, std::string_view text, Metric metric);

// The event of a sample of which only the metric and the stack are known.
record::Event likely_event(const Profile& profile, Metric metric, StackId stack);

}  // namespace belay::profile
