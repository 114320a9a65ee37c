#pragma once

// For a JVM whose tables do not say.

namespace belay::hotspot::cpu {

// Words from the fp of a call from native code.
inline constexpr int kCallWrapperSlot = -6;

}  // namespace belay::hotspot::cpu
