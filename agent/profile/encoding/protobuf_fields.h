#pragma once

// Field numbers, by message, and the names that writers and readers of pprof and OTLP share.

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace belay::profile {

// In place of a function's source file.
inline constexpr std::string_view kKernelFile = "[kernel]";
// By record::ThreadState.
inline constexpr std::array<std::string_view, 3> kStateTags = {"", "runnable", "sleeping"};

// The samples that a weight stands for, if nothing says. `period` is zero unless the event is a timer's.
constexpr uint64_t implied_count(uint64_t weight, uint64_t period) {
  return period == 0 ? 1 : std::max<uint64_t>(weight / period, 1);
}

// perftools.profiles.Profile, whose own fields are the first two enums'.
namespace pprof::pb {
enum class Table { kSampleType = 1, kSample, kMapping, kLocation, kFunction, kString };
enum class About { kTime = 9, kDuration, kPeriodType, kPeriod, kComment, kDefaultSampleType };
enum class Sample { kLocations = 1, kValues, kLabel };
enum class Label { kKey = 1, kText, kNumber };
enum class Mapping { kId = 1, kFile = 5, kHasFunctions = 7, kHasFiles, kHasLines };
enum class Location { kId = 1, kMapping, kAddress, kLine };
enum class Function { kId = 1, kName, kFile = 4 };
}  // namespace pprof::pb

// opentelemetry.proto.profiles.v1development.ProfilesData, as of release 1.10.0.
namespace otlp {
// A sample has one value. These give the other number, where the period does not imply it.
inline constexpr std::string_view kCountKey = "belay.samples";
inline constexpr std::string_view kWeightKey = "belay.weight";
inline constexpr std::string_view kQualityKey = "belay.quality";

namespace pb {
enum class Top { kResourceProfiles = 1, kDictionary };
enum class ResourceProfiles { kResource = 1, kScopeProfiles };
enum class Resource { kAttribute = 1 };
enum class ScopeProfiles { kScope = 1, kProfile };
enum class Scope { kName = 1, kVersion };
enum class Profile { kSampleType = 1, kSample, kTime, kDuration, kPeriodType, kPeriod, kAttributes = 11 };
enum class Sample { kStack = 1, kAttributes, kLink, kValues, kTimestamps };
enum class Dictionary { kMapping = 1, kLocation, kFunction, kLink, kString, kAttribute, kStack };
enum class Link { kTraceId = 1, kSpanId };
enum class Stack { kLocations = 1 };
enum class Location { kAddress = 2, kLine };
enum class Function { kName = 1, kFile = 3 };
enum class Attribute { kKey = 1, kValue };
enum class AnyValue { kText = 1, kInteger = 3 };
}  // namespace pb
}  // namespace otlp

// The same in both.
enum class ValueTypeField : uint8_t { kType = 1, kUnit };
enum class LineField : uint8_t { kFunction = 1, kNumber };

}  // namespace belay::profile
