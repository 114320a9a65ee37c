#pragma once

#include <cstdint>
#include <type_traits>

#include "safety/platform/machine.h"
#include "safety/result.h"

namespace belay::native {

using machine::Cursor;

enum class Failure : uint8_t {
  kUnreadable,   // A guarded read failed.
  kNoFde,        // The module's tables say nothing of this pc: try leaf_rule.
  kBadTable,     // The tables make no sense, or exceed a bound.
  kUnsupported,  // The caller is found through a register or an expression that we do not follow.
  kUnknownFp,    // The rule needs Cursor::fp, which is zero.
  kBadFrame,     // The caller's frame would be misaligned, not above this one, or without a return address.
  kNoCaller,     // The rule is a root.
};

// What an offset in a Rule counts from. The CFA is the caller's stack pointer.
enum class Base : uint8_t {
  kUnchanged,  // The register was not saved: it still holds the caller's value.
  kUndefined,  // The caller has no such value.
  kOther,      // The value is somewhere that we do not follow.
  kSp,
  kFp,
  kCfa,
};

// How to get from one instruction's frame to its caller's. It holds no address, and has no padding.
struct Rule {
  int32_t cfa_offset = 0;
  int32_t fp_offset = 0;
  int16_t return_offset = 0;
  uint8_t cfa_addend = 0;
  bool cfa_is_loaded = false;  // The CFA is the word at base + offset, plus the addend; else base + offset.
  Base cfa_base = Base::kOther;
  Base fp_base = Base::kUnchanged;      // The caller's fp is the word at base + offset.
  Base return_base = Base::kUnchanged;  // So is the caller's pc.
  bool signal_frame = false;  // The caller's pc is the interrupted instruction, not a return address.

  // The frame is its thread's first, so there is no step to take.
  constexpr bool root() const { return return_base == Base::kUndefined; }
  bool operator==(const Rule&) const = default;
};
static_assert(sizeof(Rule) == 16 && std::has_unique_object_representations_v<Rule>);

}  // namespace belay::native

#include BELAY_FOR_PROCESSOR(frames)  // IWYU pragma: export
