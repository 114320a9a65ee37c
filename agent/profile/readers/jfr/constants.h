#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "agent/profile/model/profile.h"
#include "agent/profile/readers/jfr/chunk.h"

namespace belay::profile::jfr {

// Turns one chunk's stack traces, threads and classes into a profile's.
class Constants {
 public:
  explicit Constants(Profile& profile) : profile_(profile) {}

  // Nothing if the chunk lacks the stack trace, or any name in it. See kCallerTypesSetting.
  std::optional<StackId> stack_of(const Value& trace, bool caller_types, uint64_t thread_key);
  StackId unknown_stack() { return profile_.intern(StackNode{0, marker("unknown")}); }
  StackId with_callee(StackId stack, const Value& method);
  ThreadId thread_of(const Value& thread);
  StringId class_of(const Value& type);

 private:
  // A thread's last new stack trace. Its next mostly has the same outer frames, and so ends in the same
  // bytes.
  struct LastTrace {
    struct Level {
      uint32_t bytes;  // From this frame to the end.
      StackId stack;
    };

    const Type::Field* field = nullptr;
    bool truncated = false;
    std::string_view bytes;
    std::vector<Level> callers;  // Root first, and without the leaf, which can differ in having a type.
  };
  struct NewFrame {
    uint32_t bytes;  // As in Level.
    FrameId id;
  };
  static constexpr size_t kThreadsFollowed = 61;
  // In Constant::as_stack, which otherwise has an id plus one.
  static constexpr uint32_t kIncomplete = UINT32_MAX;

  std::optional<StackId> convert(const Value& trace, bool caller_types, uint64_t thread_key);
  // Zero if the chunk lacks its name.
  FrameId take_frame(const Type::Field& field, ByteCursor& in, bool typed);
  FrameId frame_of(const Value& frame, bool typed);
  FrameId marker(std::string_view name);
  FunctionId function_of(const Value& method, FrameType type);

  Profile& profile_;
  // By whether callers have types, then by thread.
  std::array<std::array<LastTrace, kThreadsFollowed>, 2> last_traces_;
  std::vector<NewFrame> new_frames_;  // Of the trace in hand, leaf first.
  const Type::Field* frames_field_ = nullptr;
  FlatMap<2, FrameId> frames_;  // By the bytes of that field's elements, and whether they get their type.
  std::unordered_map<uint64_t, FunctionId> functions_;
  std::unordered_map<uint64_t, ThreadId> threads_;
};

}  // namespace belay::profile::jfr
