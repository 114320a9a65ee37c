#pragma once

// What a sample of `proc` tells of a process, in the order of async-profiler's profiler.ProcessSample. The
// values are the sample's labels: a line each, under an empty key, which keeps them out of sight as labels.

#include <array>
#include <cstdint>
#include <string_view>

namespace belay {

struct ProcessField {
  // Thousandths are a float in JFR.
  enum class Kind : uint8_t { kText, kInt, kLong, kBytes, kEpochMillis, kThousandths };

  std::string_view name;
  Kind kind;
};

inline constexpr auto kProcessFields = [] {
  using enum ProcessField::Kind;
  // clang-format off
  return std::to_array<ProcessField>({
      {"pid", kInt}, {"ppid", kInt}, {"name", kText}, {"cmdLine", kText}, {"uid", kInt}, {"state", kInt},
      {"processStartTime", kEpochMillis},
      {"cpuUser", kThousandths}, {"cpuSystem", kThousandths}, {"cpuPercent", kThousandths}, {"threads", kInt},
      {"vmSize", kBytes}, {"vmRss", kBytes}, {"rssAnon", kBytes}, {"rssFiles", kBytes}, {"rssShmem", kBytes},
      {"minorFaults", kLong}, {"majorFaults", kLong}, {"ioRead", kBytes}, {"ioWrite", kBytes},
  });
  // clang-format on
}();

inline constexpr std::string_view kBeforeProcessValues{"\0", 1};

}  // namespace belay
