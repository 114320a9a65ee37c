#pragma once

#include <functional>
#include <string>

#include "agent/plumbing/descriptor.h"

namespace belay::control {

// Follows no link among the entries. False if any may have been missed.
bool for_each_entry(const std::string& folder,
                    const std::function<void(const std::string& name, const struct stat&)>& visit);

// Since it was listed, a file may have become a link or a pipe.
inline Descriptor open_to_inspect(const std::string& path) {
  return {path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY};
}

}  // namespace belay::control
