#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <set>
#include <string>

namespace belay::models {

struct SourceLine {
  std::string file;  // From the top of the repository.
  int number = 0;
  std::string text;

  auto operator<=>(const SourceLine&) const = default;
};

// For each pc in this program, the line of ours that it comes from, whatever was inlined there.
std::map<uintptr_t, SourceLine> find_source_lines(const std::set<uintptr_t>& pcs);

}  // namespace belay::models
