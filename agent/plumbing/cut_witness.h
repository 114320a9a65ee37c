#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include "agent/plumbing/descriptor.h"

namespace belay {

// A write at a file's end hides a truncation that came just before it, since the file grows back with zeros.
// This keeps the bytes before `offset`, to be compared after that write. They must be at rest, and not all
// zero.
class CutWitness {
 public:
  CutWitness(const Descriptor& file, uint64_t offset, size_t bytes)
      : file_(file),
        bytes_(std::min<uint64_t>(bytes, offset)),
        start_(offset - bytes_),
        seen_(file.read_at(start_, bytes_)) {}

  // A read that fails says nothing either way.
  bool saw_a_cut() const {
    const std::string now = file_.read_at(start_, bytes_);
    const auto changed = std::ranges::mismatch(now, seen_).in1;
    return changed != now.end() && std::all_of(changed, now.end(), [](char byte) { return byte == 0; });
  }

 private:
  const Descriptor& file_;
  size_t bytes_;
  uint64_t start_;
  std::string seen_;
};

}  // namespace belay
