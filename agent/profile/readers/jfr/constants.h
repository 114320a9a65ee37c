#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "agent/profile/model/profile.h"
#include "agent/profile/readers/jfr/chunk.h"

namespace belay::profile::jfr {

// Turns one chunk's stack traces, threads and classes into a profile's.
class Constants {
 public:
  explicit Constants(Profile& profile) : profile_(profile) {}

  // Nothing if the chunk lacks the stack trace, or any name in it. See kCallerTypesSetting.
  std::optional<StackId> stack_of(const Value& trace, bool caller_types);
  StackId unknown_stack() { return profile_.intern(StackNode{0, marker("unknown")}); }
  StackId with_callee(StackId stack, const Value& method);
  ThreadId thread_of(const Value& thread);
  StringId class_of(const Value& type);

 private:
  std::optional<StackId> convert(const Value& trace, bool caller_types);
  std::optional<FrameId> frame_of(const Value& frame, bool typed);
  FrameId marker(std::string_view name);
  FunctionId function_of(const Value& method, FrameType type);

  Profile& profile_;
  std::unordered_map<uint64_t, std::optional<StackId>> stacks_;
  std::unordered_map<uint64_t, std::optional<StackId>> untyped_stacks_;
  std::unordered_map<uint64_t, FunctionId> functions_;
  std::unordered_map<uint64_t, ThreadId> threads_;
};

}  // namespace belay::profile::jfr
