#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agent/schema/formats.h"
#include "agent/schema/metrics.h"

namespace belay {

// How to write a profile. JFR holds every event, and heeds only the filters and jfr_context.
struct OutputSettings {
  static constexpr uint32_t kUnlimited = UINT32_MAX;

  Format format = Format::kSummary;
  // By an option such as `collapsed`, or by a file's name, whatever its ending. False for a bare `stop` or
  // `dump`.
  bool format_given = false;
  std::optional<Metric> event;  // The one to show, if only one was named.
  std::string counter;          // The perf event, if one was named.
  bool total = false;
  bool samples = false;  // Said outright, so that it overrides a `total` given at start.
  bool threads = false;
  bool simple = false;
  bool dot = false;
  bool norm = false;
  bool sig = false;
  bool ann = false;
  bool lib = false;
  bool lines = false;
  std::vector<std::string> include;
  std::vector<std::string> exclude;
  std::string title;
  double minwidth = 0;  // Percent.
  bool reverse = false;
  bool inverted = false;
  bool tree = false;         // The report opens on its call tree.
  bool jfr_context = false;  // Write Grafana's five extra JFR fields.
  bool beside_jdk = false;   // The JDK's own chunks follow the JFR.
  uint32_t flat = 0;         // Rows of kText's method table; 0 leaves it out.
  uint32_t traces = 0;       // Stacks in kText; 0 leaves them out.
};

}  // namespace belay
