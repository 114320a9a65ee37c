#pragma once

// What users ask for and outputs show, a row for each. Blackbox files hold these numbers: only append.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace belay {

enum class Metric : uint8_t { kCpu, kWall, kAlloc, kLive, kLock, kHolders };

struct MetricTraits {
  std::string_view name;
  std::string_view unit;  // Of a sample's weight.
  Metric interval_from;   // Itself, or the metric whose interval it shares.
  uint64_t default_interval = 0;
};
inline constexpr auto kMetrics = std::to_array<MetricTraits>({
    {"cpu", "ns", Metric::kCpu, 10'000'000},
    {"wall", "ns", Metric::kWall, 50'000'000},
    {"alloc", "bytes", Metric::kAlloc, 524'287},
    {"live", "bytes", Metric::kAlloc},
    {"lock", "ns", Metric::kLock, 10'000},
    {"holders", "ns", Metric::kLock},
});

constexpr const MetricTraits& traits_of(Metric metric) { return kMetrics[static_cast<size_t>(metric)]; }
constexpr std::string_view name_of(Metric metric) { return traits_of(metric).name; }
constexpr std::optional<Metric> metric_named(std::string_view name) {
  for (size_t i = 0; i < kMetrics.size(); ++i) {
    if (kMetrics[i].name == name) return static_cast<Metric>(i);
  }
  return std::nullopt;
}

}  // namespace belay
