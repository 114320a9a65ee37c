#pragma once

// Places where the lab makes our own code go wrong. Outside lab builds they compile to nothing.

#include <cstdint>

#include "safety/safe_access.h"

namespace belay {

enum class Failpoint : uint8_t {
  kWildPointerInCapture,
  kWildPointerInWorker,
  kReclamationStep,  // A step of pin, publish or retire, where a pause makes a rare interleaving common.
};

#if defined(BELAY_LAB)

// The lab defines these. Signal-safe.
void pass_failpoint(Failpoint point);
void garble_read(void* bytes, size_t size);

#define BELAY_FAILPOINT(point) ::belay::pass_failpoint(::belay::Failpoint::point)

// The memory policy of the capture path.
struct LiveMemory {
  template <typename T>
  static std::optional<T> load(Address from) {
    std::optional<T> value = SafeAccess::load<T>(from);
    if (value) garble_read(&*value, sizeof(T));
    return value;
  }
  static bool copy(Address from, void* to, size_t size) {
    const bool copied = SafeAccess::copy(from, to, size);
    if (copied) garble_read(to, size);
    return copied;
  }
};

#else

#define BELAY_FAILPOINT(point) static_cast<void>(0)
using LiveMemory = SafeAccess;

#endif

}  // namespace belay
