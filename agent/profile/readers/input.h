#pragma once

#include <string>
#include <string_view>

#include "agent/profile/model/profile.h"
#include "safety/result.h"

namespace belay::profile {

// How the error for an empty file ends.
inline constexpr std::string_view kEmptyInput = "it is empty";

// Adds a JFR recording, collapsed stacks, pprof, OTLP or an HTML report, compressed or not and told apart by
// content, to the profile. The path may be a pipe. From a damaged file it takes what is whole, and the notes
// say what it skipped; they are in the profile's quality too. It fails if nothing can be read, or if the file
// is over a limit. Collapsed stacks do not say what they count: they are read as `collapsed_metric`.
Result<Notes> read_into(Profile& profile, const std::string& path, Metric collapsed_metric = Metric::kCpu);

// Adds every committed sample of the blackbox files in a directory, or of one such file. It changes no file.
Result<Notes> recover_into(Profile& profile, const std::string& path);

}  // namespace belay::profile
