#include "agent/profile/readers/jfr/constants.h"

#include <algorithm>
#include <cstring>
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

size_t common_ending(std::string_view one, std::string_view other) {
  constexpr size_t kStep = 8;
  const size_t most = std::min(one.size(), other.size());
  size_t size = 0;
  while (size + kStep <= most &&
         std::memcmp(one.end() - size - kStep, other.end() - size - kStep, kStep) == 0)
    size += kStep;
  while (size < most && one.rbegin()[size] == other.rbegin()[size]) ++size;
  return size;
}

}  // namespace

std::optional<StackId> Constants::stack_of(const Value& trace, bool caller_types, uint64_t thread_key) {
  if (trace.constant() == nullptr)
    return trace.key() == 0 ? convert(trace, caller_types, thread_key) : std::nullopt;
  uint32_t& known = trace.constant()->as_stack[caller_types ? 1 : 0];
  if (known == 0) known = convert(trace, caller_types, thread_key).value_or(kIncomplete - 1) + 1;
  return known == kIncomplete ? std::nullopt : std::optional(known - 1);
}

std::optional<StackId> Constants::convert(const Value& trace, bool caller_types, uint64_t thread_key) {
  const Value::Array frames = trace.array("frames");
  const bool too_deep = frames.size >= kMostFramesRead;
  const bool truncated = trace["truncated"].number() != 0;
  LastTrace& last = last_traces_[caller_types ? 1 : 0][thread_key % kThreadsFollowed];
  const bool comparable = last.field == frames.field && last.truncated == truncated && !too_deep;
  const size_t common = comparable ? common_ending(last.bytes, frames.bytes) : 0;

  new_frames_.clear();
  size_t left = std::min<uint64_t>(frames.size, kMostFramesRead);
  for (ByteCursor in(frames.bytes); left > 0; --left) {
    const auto bytes = static_cast<uint32_t>(in.remaining());
    const bool leaf = new_frames_.empty();
    if (!leaf && bytes <= common && left <= last.callers.size() && last.callers[left - 1].bytes == bytes)
      break;
    const FrameId id = take_frame(*frames.field, in, caller_types || leaf);
    if (id == 0) return std::nullopt;
    new_frames_.push_back({bytes, id});
  }

  StackId stack = left > 0 ? last.callers[left - 1].stack : 0;
  if (left == 0 && (too_deep || truncated)) {
    const bool says_why =
        !new_frames_.empty() && profile_.function_in(new_frames_.back().id).origin == Origin::kProblem;
    if (too_deep || !says_why) stack = profile_.intern(StackNode{0, marker("truncated")});
  }
  last.callers.resize(left);
  for (const auto& [bytes, id] : std::views::reverse(new_frames_)) {
    stack = profile_.intern(StackNode{stack, id});
    last.callers.push_back({bytes, stack});
  }
  last.callers.resize(too_deep || new_frames_.empty() ? 0 : last.callers.size() - 1);
  last.field = frames.field;
  last.truncated = truncated;
  last.bytes = frames.bytes;
  return stack;
}

// No element's bytes are the start of another's, so padding them with zeros makes none alike.
FrameId Constants::take_frame(const Type::Field& field, ByteCursor& in, bool typed) {
  const std::string_view rest = in.rest();
  const std::string_view bytes = take_element(field, in);
  __uint128_t words = 0;
  if (frames_field_ == nullptr) frames_field_ = &field;
  if (&field != frames_field_ || bytes.size() >= sizeof words)
    return frame_of(Value::at(field, bytes), typed);
  if (rest.size() >= sizeof words) {
    std::memcpy(&words, rest.data(), sizeof words);
  } else {
    std::memcpy(&words, rest.data(), rest.size());
  }
  words = ((words & ((__uint128_t{1} << (8 * bytes.size())) - 1)) << 1) | (typed ? 1 : 0);
  const std::array key{static_cast<uint64_t>(words), static_cast<uint64_t>(words >> 64)};
  if (const FrameId* known = frames_.find(key)) return *known;
  const FrameId id = frame_of(Value::at(field, bytes), typed);
  if (id != 0) frames_.add(key, id);
  return id;
}

FrameId Constants::frame_of(const Value& frame, bool typed) {
  const Value method = frame["method"];
  FrameType type = frame_type_named(frame["type"].text());
  FunctionId& function = functions_[method.key()];
  if (function == 0 || method.key() == 0) {
    if (!method["name"]) return 0;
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
  if (!type) return 0;
  const Constant* constant = type.constant();
  if (constant != nullptr && constant->as_class != 0) return constant->as_class;
  const StringId name = profile_.intern(stored_class_name(type["name"].text()));
  if (constant != nullptr) constant->as_class = name;
  return name;
}

}  // namespace belay::profile::jfr
