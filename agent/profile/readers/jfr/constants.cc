#include "agent/profile/readers/jfr/constants.h"

#include <algorithm>
#include <ranges>

#include "agent/profile/readers/readers.h"
#include "agent/profile/symbols/names.h"

namespace belay::profile::jfr {
namespace {

// JFR's ints are signed, and negative ones mean "unknown".
uint32_t positive(const Value& value) {
  return static_cast<uint32_t>(std::max(static_cast<int32_t>(value.number()), 0));
}

FrameType frame_type_named(std::string_view name) {
  const auto* found = std::ranges::find(kFrameTypeNames, name);
  return found == kFrameTypeNames.end() ? FrameType::kAnyJava
                                        : static_cast<FrameType>(found - kFrameTypeNames.begin());
}

}  // namespace

std::optional<StackId> Constants::stack_of(const Value& trace, bool caller_types) {
  if (trace.key() == 0) return convert(trace, caller_types);
  const auto [entry, added] = (caller_types ? stacks_ : untyped_stacks_).try_emplace(trace.key());
  if (added && trace) entry->second = convert(trace, caller_types);
  return entry->second;
}

std::optional<StackId> Constants::convert(const Value& trace, bool caller_types) {
  const std::vector<Value> frames = trace.elements("frames", kMostFramesRead);
  std::vector<FrameId> ids;
  for (const Value& frame : frames) {
    const std::optional<FrameId> id = frame_of(frame, caller_types || ids.empty());
    if (!id) return std::nullopt;
    ids.push_back(*id);
  }
  const bool says_why = !ids.empty() && profile_.function_in(ids.back()).origin == Origin::kProblem;
  if ((trace["truncated"].number() != 0 && !says_why) || frames.size() == kMostFramesRead)
    ids.push_back(marker("truncated"));
  StackId stack = 0;
  for (const FrameId id : std::views::reverse(ids)) stack = profile_.intern(StackNode{stack, id});
  return stack;
}

std::optional<FrameId> Constants::frame_of(const Value& frame, bool typed) {
  const Value method = frame["method"];
  FrameType type = frame_type_named(frame["type"].text());
  FunctionId& function = functions_[method.key()];
  if (function == 0 || method.key() == 0) {
    if (!method["name"]) return std::nullopt;
    function = function_of(method, type);
  }
  if (!typed && type == FrameType::kCompiled) type = FrameType::kAnyJava;
  // To the JDK, "Native" means a Java method that is native.
  if (type == FrameType::kNative && profile_.functions()[function].origin == Origin::kJava)
    type = FrameType::kCompiled;
  return profile_.intern(
      Frame{function, positive(frame["lineNumber"]), positive(frame["bytecodeIndex"]), type});
}

StackId Constants::with_callee(StackId stack, const Value& method) {
  if (!method["name"]) return stack;
  const Frame frame{.function = function_of(method, FrameType::kAnyJava), .type = FrameType::kAnyJava};
  return profile_.intern(StackNode{stack, profile_.intern(frame)});
}

FrameId Constants::marker(std::string_view name) {
  const Function function{.name = profile_.intern(name), .origin = Origin::kProblem};
  return profile_.intern(Frame{.function = profile_.intern(function), .type = FrameType::kNative});
}

FunctionId Constants::function_of(const Value& method, FrameType type) {
  const std::string name = method["name"].text();
  const std::string descriptor = method["descriptor"].text();
  const bool described = descriptor != kNativeDescriptor && descriptor != kKernelDescriptor;
  Function function{.owner = class_of(method["type"]), .name = profile_.intern(name)};
  if (type == FrameType::kKernel) {
    function = {.name = function.name, .origin = Origin::kKernel};
  } else if (function.owner == 0 && name.size() > 2 && name.starts_with('[') && name.ends_with(']')) {
    function = {.name = profile_.intern(name.substr(1, name.size() - 2)), .origin = Origin::kProblem};
  } else if (!described && (type == FrameType::kNative || type == FrameType::kCpp)) {
    function.origin = Origin::kNative;
  } else {
    function.signature = described ? profile_.intern(descriptor) : 0;
    function.modifiers = static_cast<uint16_t>(method["modifiers"].number());
  }
  return profile_.intern(function);
}

ThreadId Constants::thread_of(const Value& thread) {
  const auto [entry, added] = threads_.try_emplace(thread.key());
  if (!added) return entry->second;
  const uint64_t java_id = thread["javaThreadId"].number();
  const std::string java_name = thread["javaName"].text();
  const std::string name = java_name.empty() ? thread["osName"].text() : java_name;
  // A virtual thread has no kernel id.
  const uint64_t os_id = thread["osThreadId"].number();
  return entry->second =
             profile_.adopt_thread(static_cast<uint32_t>(os_id != 0 ? os_id : java_id), java_id, name);
}

StringId Constants::class_of(const Value& type) {
  return profile_.intern(stored_class_name(type["name"].text()));
}

}  // namespace belay::profile::jfr
