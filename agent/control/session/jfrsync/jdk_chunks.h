#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "agent/profile/writers/jfr/growing_file.h"

namespace belay::control {

using JdkChunks = std::vector<profile::FilePart>;

// Takes the chunks out of the files that successive recordings of the JDK leave.
class JdkChunkReader {
 public:
  // Those that are whole and that no earlier file had. Events of the `replaced` types, which another
  // recording in the JVM can turn on, are made into padding. What had to be left out is added to `troubles`.
  JdkChunks take(Descriptor file, std::span<const uint64_t> replaced, std::vector<std::string>& troubles);

 private:
  uint64_t last_start_ticks_ = 0;
};

}  // namespace belay::control
