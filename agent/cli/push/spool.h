#pragma once

#include "agent/cli/terminal/console.h"

namespace belay::cli::pushing {

inline constexpr uint64_t kDefaultSpoolBytes = uint64_t{256} << 20;

// Adds a JFR recording to the folder. The oldest make room for it, with a warning.
Outcome<> add_to_spool(const std::string& folder, std::string_view recording, uint64_t most_bytes,
                       Console& console);

}  // namespace belay::cli::pushing
