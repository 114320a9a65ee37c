#pragma once

// A stack frame as capture stores it. Blackbox files hold these numbers: add values, never renumber.

#include <array>
#include <cstdint>
#include <string_view>

#include "safety/dictionary.h"

namespace belay::record {

enum class FrameKind : uint8_t {
  // id is a method entry, and position a bytecode index or kNoBytecodeIndex.
  kInterpreted = 0,
  kC1 = 1,
  kC2 = 2,
  kInlined = 3,
  kNativeMethod = 4,
  kStub = 5,     // id is a text entry: the JVM's name for the stub.
  kNative = 6,   // id is a module entry, and position an ELF virtual address inside the running instruction.
  kKernel = 7,   // See kernel_pc.
  kBreak = 8,    // position is a Break.
  kNoStack = 9,  // All there is, for time that no stack can be charged with. position is a NoStack.
};

enum class NoStack : uint8_t { kUnknownHolder, kLockFree, kUnsampled };
inline constexpr std::array<std::string_view, 3> kNoStackNames = {"unknown_holder", "lock_free", "unsampled"};

// Why a stack is not whole. All but kNativeGap end the stack, in place of its root.
enum class Break : uint8_t {
  kTruncated,
  kUnreadable,
  kUnknownCode,
  kNoUnwindRule,
  kBadNativeFrame,
  kBadInterpretedFrame,
  kBadCompiledFrame,
  kBadStubFrame,
  kBadEntryFrame,
  kBadMethod,
  kDeoptimizing,
  kFrozenFrames,
  kNamesFull,
  kNoSavedFrame,
  kNativeGap,  // Native frames are missing here, and the Java frames beyond are right.
};

inline constexpr std::array<std::string_view, 15> kBreakNames = {
    "truncated",         "break_unreadable",     "break_unknown_code", "break_no_unwind_rule",
    "break_native",      "break_interpreted",    "break_compiled",     "break_stub",
    "break_entry_frame", "break_method",         "deoptimization",     "break_frozen_frames",
    "storage_overflow",  "break_no_saved_frame", "unknown_native"};

inline constexpr uint32_t kNoBytecodeIndex = UINT32_MAX;

class Frame {
 public:
  Frame() = default;
  constexpr Frame(FrameKind kind, Dictionary::Id id, uint32_t position)
      : bits_((static_cast<uint64_t>(kind) << kKindShift) | (static_cast<uint64_t>(id) << 32) | position) {}
  static constexpr Frame broken(Break reason) {
    return {FrameKind::kBreak, 0, static_cast<uint32_t>(reason)};
  }
  static constexpr Frame in_place_of_stack(NoStack reason) {
    return {FrameKind::kNoStack, 0, static_cast<uint32_t>(reason)};
  }
  static constexpr Frame kernel(uint64_t pc) {
    return {FrameKind::kKernel, static_cast<Dictionary::Id>(pc >> 32) & kIdMask, static_cast<uint32_t>(pc)};
  }

  constexpr FrameKind kind() const { return static_cast<FrameKind>(bits_ >> kKindShift); }
  constexpr bool is_java() const { return kind() <= FrameKind::kNativeMethod; }
  constexpr Dictionary::Id id() const { return static_cast<Dictionary::Id>(bits_ >> 32) & kIdMask; }
  constexpr uint32_t position() const { return static_cast<uint32_t>(bits_); }
  // Kernel addresses have their top four bits set, which leaves room for the kind.
  constexpr uint64_t kernel_pc() const { return bits_ | (~uint64_t{0} << kKindShift); }
  constexpr uint64_t bits() const { return bits_; }
  constexpr bool operator==(const Frame&) const = default;

 private:
  static constexpr int kKindShift = 32 + Dictionary::kIdBits;
  static constexpr Dictionary::Id kIdMask = (Dictionary::Id{1} << Dictionary::kIdBits) - 1;

  uint64_t bits_;
};

}  // namespace belay::record
