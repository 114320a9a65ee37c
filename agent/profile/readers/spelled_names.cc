#include "agent/profile/readers/spelled_names.h"

#include <algorithm>

#include "agent/plumbing/text.h"
#include "agent/plumbing/words.h"
#include "agent/profile/encoding/protobuf_fields.h"
#include "agent/profile/symbols/names.h"

namespace belay::profile {
namespace {

// Where the class ends in pkg/Class.method or pkg.Class.method; nowhere for libc.so.6, a::b or [thread].
size_t java_class_end(std::string_view name) {
  const size_t dot = name.substr(0, name.find('(')).rfind('.');
  if (dot == kNowhere || dot == 0 || dot + 1 == name.size() || name.starts_with('/')) return kNowhere;
  const bool native = name.find_first_of(" `") != kNowhere || name.starts_with('[') ||
                      name.find("::") != kNowhere || name.find(".so.") != kNowhere ||
                      name.find(".so+") != kNowhere || name.ends_with(".so");
  return native ? kNowhere : dot;
}

std::optional<FrameType> take_suffix(std::string_view& text) {
  const auto* suffix = std::ranges::find_if(kFrameSuffixes, [&](std::string_view candidate) {
    return !candidate.empty() && text.size() > candidate.size() && text.ends_with(candidate);
  });
  if (suffix == kFrameSuffixes.end()) return std::nullopt;
  text.remove_suffix(suffix->size());
  return static_cast<FrameType>(suffix - kFrameSuffixes.begin());
}

FrameType type_by_name(std::string_view text) {
  if (java_class_end(text) != kNowhere) return FrameType::kAnyJava;
  return text.find("::") != kNowhere ? FrameType::kCpp : FrameType::kNative;
}

std::string with_slashes(std::string_view owner) {
  std::string name(owner);
  std::ranges::replace(name, '.', '/');
  return stored_class_name(name);
}

}  // namespace

Frame foreign_frame(Profile& profile, std::string_view text) {
  if (text.empty()) text = "[unknown]";
  const std::optional<FrameType> type = take_suffix(text);
  const size_t class_end = type == FrameType::kKernel ? kNowhere : java_class_end(text);
  const Function function{.owner = class_end == kNowhere ? 0 : profile.intern(text.substr(0, class_end)),
                          .name = profile.intern(text.substr(class_end + 1)),
                          .origin = Origin::kText};
  return {.function = profile.intern(function), .type = type.value_or(type_by_name(text))};
}

Frame own_frame(Profile& profile, std::string_view text, std::string_view file,
                std::optional<FrameType> type) {
  if (text == "[no_Java_frame]") return {};
  if (const std::optional<FrameType> annotated = take_suffix(text)) type = annotated;
  if (file == kKernelFile) type = FrameType::kKernel;
  // A Java method's name can have spaces, as Kotlin's tests do.
  const bool from_source = file.ends_with(".java") || file.ends_with(".kt") || file.ends_with(".groovy");
  Frame frame{.type = type.value_or(from_source ? FrameType::kAnyJava : type_by_name(text))};
  const bool native = frame.type == FrameType::kNative || frame.type == FrameType::kCpp;
  const size_t class_end = text.substr(0, text.find('(')).rfind('.');
  Function function;
  if (frame.type == FrameType::kKernel) {
    function = {.name = profile.intern(text), .origin = Origin::kKernel};
  } else if (text.size() > 2 && text.starts_with('[') && text.ends_with(']')) {
    function = {.name = profile.intern(text.substr(1, text.size() - 2)), .origin = Origin::kProblem};
  } else if (native || class_end == kNowhere || class_end == 0) {
    function = {.owner = profile.intern(file), .name = profile.intern(text), .origin = Origin::kNative};
  } else {
    std::string_view name = text.substr(class_end + 1);
    const size_t colon = name.rfind(':');
    frame.line = colon == kNowhere ? 0 : to_integer<uint32_t>(name.substr(colon + 1)).value_or(0);
    if (frame.line != 0) name = name.substr(0, colon);
    function = {.owner = profile.intern(with_slashes(text.substr(0, class_end))),
                .name = profile.intern(name),
                .source = profile.intern(base_name(file))};
  }
  frame.function = profile.intern(function);
  return frame;
}

StringId spelled_class(Profile& profile, std::string_view text, Metric metric) {
  if (!traits_of(metric).has_classes()) return profile.intern(text);
  const size_t brackets = std::min(text.find('['), text.size());
  return profile.intern(with_slashes(text.substr(0, brackets)).append(text.substr(brackets)));
}

record::Event likely_event(const Profile& profile, Metric metric, StackId stack) {
  const std::string_view leaf = profile.strings()[profile.function_in(profile.stacks()[stack].frame).name];
  return metric == Metric::kLock && leaf == "park" ? record::Event::kPark : first_event_of(metric);
}

}  // namespace belay::profile
