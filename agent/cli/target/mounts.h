#pragma once

// Where a path leads, by a process's mountinfo file, which anyone may read.

#include <optional>
#include <string>
#include <string_view>

namespace belay::cli {

// The device and the path within its file system, for a path without links. Processes for which this is the
// same see the same file there. Nothing if no mount holds the path, as under chroot.
std::optional<std::string> origin_of(std::string_view path, std::string_view mountinfo);

}  // namespace belay::cli
