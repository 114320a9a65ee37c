#pragma once

// The readers behind read_into. Their notes and errors are put after the file's name.

#include "agent/plumbing/descriptor.h"
#include "agent/profile/model/profile.h"
#include "safety/result.h"

namespace belay::profile {

inline constexpr size_t kMostFramesRead = 65536;
inline constexpr size_t kLongestLineRead = size_t{16} << 20;
inline constexpr size_t kLargestChunkRead = size_t{2} << 30;

Result<Notes> read_collapsed(Profile& profile, StreamReader& input, Metric metric);
Result<Notes> read_jfr(Profile& profile, StreamReader& input, bool being_written);

}  // namespace belay::profile
