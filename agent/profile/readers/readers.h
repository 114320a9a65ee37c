#pragma once

// The readers behind read_into. Their notes and errors are put after the file's name.

#include "agent/plumbing/descriptor.h"
#include "agent/profile/model/profile.h"
#include "safety/result.h"

namespace belay::profile {

inline constexpr size_t kMostFramesRead = 65536;
inline constexpr size_t kLongestLineRead = size_t{16} << 20;
inline constexpr size_t kLargestChunkRead = size_t{2} << 30;  // Also of a file that is read all at once.

Result<Notes> read_collapsed(Profile& profile, StreamReader& input, Metric metric);
Result<Notes> read_jfr(Profile& profile, StreamReader& input, bool being_written);
Result<Notes> read_pprof(Profile& profile, std::string_view bytes);
Result<Notes> read_otlp(Profile& profile, std::string_view bytes);
Result<Notes> read_report(Profile& profile, std::string_view page);

}  // namespace belay::profile
