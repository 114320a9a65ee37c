#pragma once

// The walker's seam for the processor, whose files add the layout of frames, Registers and a Model.
// Signal-safe.

#include <cstdint>

#include "agent/hotspot/layout.h"
#include "safety/platform/machine.h"

namespace belay::hotspot {

using machine::Cursor;

namespace cpu {

// Why a Lookahead stopped following the code.
enum class Exit : uint8_t {
  kSettled,  // Where its rules ask, or after a run of code that ignores the stack.
  kReturn,
  kTailJump,      // Out of the code, directly.
  kJumpMemory,    // As a vtable stub does.
  kJumpRegister,  // See Model::jump_target.
  kJumpTable,     // A switch, or the interpreter's dispatch.
  kDeadEnd,
};

// Which conditional branches to take. Another way may get round a loop or a dead end.
enum class Route : uint8_t { kStraight, kForward, kMixed };

// Which way a Lookahead goes, and where it stops.
struct LookaheadRules {
  AddressRange code;
  Route route = Route::kStraight;
  int most_instructions = 0;
  int quiet_instructions = 0;  // So many in a row that ignore the stack mean that the frame is whole,
  Address quiet_from;          // counting from this address on.
  bool stop_at_leave = false;  // Stop where the interpreter begins to take its frame down.
  int anchor_field = kAbsent;  // Stop where the code saves its sp at this offset in the JavaThread.
};

}  // namespace cpu
}  // namespace belay::hotspot

#include BELAY_FOR_PROCESSOR(frames)  // IWYU pragma: export
#include BELAY_FOR_PROCESSOR(model)   // IWYU pragma: export
