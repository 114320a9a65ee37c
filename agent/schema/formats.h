#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace belay {

enum class Format : uint8_t { kSummary, kText, kCollapsed, kFlameGraph, kJfr, kPprof, kOtlp, kJson };

constexpr std::string_view name_of(Format format) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"summary", "text", "collapsed", "flamegraph", "jfr", "pprof", "otlp", "json"});
  return kNames[static_cast<size_t>(format)];
}

}  // namespace belay
