#pragma once

// The JSON in an HTML report, which viewer/data.js describes, as plain lists. One that is cut short gives its
// start.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace belay::profile {

struct ReportData {
  // A value, or all those in an array.
  struct Values {
    std::vector<uint64_t> numbers;
    std::vector<std::string> texts;

    uint64_t number() const { return numbers.empty() ? 0 : numbers.front(); }
    std::string text() const { return texts.empty() ? "" : texts.front(); }
  };
  using Members = std::map<std::string, Values>;

  explicit ReportData(std::string_view json);

  Members members;
  std::vector<Members> events;
  std::vector<Values> label_sets;
  bool whole = false;
};

}  // namespace belay::profile
