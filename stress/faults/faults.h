#pragma once

// The faults that a lab library injects, as the environment asks. Signal-safe.
//
//   BELAY_FAILPOINT=NAME:N           The named failpoint fires the Nth time that it is passed.
//   BELAY_FAULTS=seed:S,KIND:N,...   Each chance for a fault of that kind is taken once in N, at random.

#include <cstdint>

namespace belay::faults {

enum class Kind : uint8_t {
  kFailedRead,
  kGarbledRead,
  kPause,
  kExhaustedMemory,
  kFailedCall,
  kShortWrite,
  kWildPointerInCapture,
  kWildPointerInWorker,
  kWildPointerInSource,
};

// Counts one chance. If the fault is to happen, returns random bits that are never zero.
uint64_t draw(Kind kind);
bool is_wanted(Kind kind);

// Writes through a wild pointer, if that is drawn.
void stray(Kind kind);
// For the worker: chooses anew the guarded reads that fault.
void choose_failing_reads();

}  // namespace belay::faults
