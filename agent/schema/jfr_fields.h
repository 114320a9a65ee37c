#pragma once

// The fields that a JFR event can have after its start time. The writer declares and fills a field by what it
// holds, and the reader finds it by the same.

#include <array>
#include <cstdint>
#include <string_view>

namespace belay {

struct JfrField {
  enum class Holds : uint8_t {
    kNothing,  // Past the last field.
    kThread,
    kStack,
    kClass,
    kText,    // The sample's class, where that is plain text.
    kMethod,  // The stack's leaf.
    kState,
    kWeight,
    kSize,      // The sample's detail, in bytes.
    kCount,     // Without one, an event is written for each sample.
    kTimeSpan,  // From the first of those samples to the last.
    kTime,
    kBlock,    // A number that pairs the event with its profiler.Free.
    kContext,  // Where Grafana's five fields go, if they are asked for.
    // Fields that other readers expect, and that Belay has no value for.
    kNoState,
    kNoThread,
    kNoAddress,
    kNoTimeout,
    kNoDeadline,
  };

  Holds holds = Holds::kNothing;
  std::string_view name;
};

using JfrFields = std::array<JfrField, 8>;

// For an event that no other tool has a layout for. It reads back with nothing lost but its detail.
inline constexpr JfrFields kPlainJfrFields = {{{JfrField::Holds::kThread, "eventThread"},
                                               {JfrField::Holds::kStack, "stackTrace"},
                                               {JfrField::Holds::kClass, "objectClass"},
                                               {JfrField::Holds::kWeight, "weight"},
                                               {JfrField::Holds::kCount, "samples"}}};

}  // namespace belay
