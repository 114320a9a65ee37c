#pragma once

// Chooses the objects to sample on JDK 11 and later.
//
// Before JDK 25 the JVM's sampler loses count whenever an object goes outside the thread's buffer or a
// collection takes the buffer away (JDK-8356372). So the sample points are drawn here, on the thread's count
// of allocated bytes, which is exact. The sampler serves only to call back no later than the next point.

#include <cstdint>

#include "agent/sources/alloc/alloc_meters.h"
#include "agent/sources/alloc/tlab.h"

namespace belay::sources {

// Gaps between samples are exponential, so this is the size over the chance that the object was sampled.
uint64_t bytes_stood_for(uint64_t size, uint64_t interval);

struct Steering {
  enum class Sampler : uint8_t {
    kExact,
    // It tests an object that goes outside against the whole gap, as if the buffer had not been used since.
    kForgetsBuffer,
    // As that, and afterwards it does not stop in the rest of the buffer.
    kForgetsSamplePoint,
  };

  struct Turn {
    uint64_t weight = 0;  // Zero if the object is no sample.
    uint64_t gap = 0;     // For the JVM's sampler.
    uint32_t count = 1;   // The samples that it stands for.
  };

  // For the object that the thread has just allocated. `seed` may repeat, as a coarse clock's readings do.
  Turn on_object(Meter& meter, const Tlab& tlab, uint64_t size, uint64_t seed) const;

  uint64_t interval = 0;
  Sampler sampler = Sampler::kExact;
  uint32_t stride = 1;  // New points are so many intervals apart. One that is drawn already keeps its own.
};

}  // namespace belay::sources
