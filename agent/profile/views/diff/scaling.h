#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace belay::profile {

// What two profiles are taken to have in common.
enum class Scaling : uint8_t {
  kTime,   // Their load, so rates are compared.
  kTotal,  // Nothing, so shares are compared.
  kNone,   // Their work, so amounts are compared.
};
inline constexpr std::array<std::string_view, 3> kScalingNames = {"time", "total", "none"};

}  // namespace belay::profile
