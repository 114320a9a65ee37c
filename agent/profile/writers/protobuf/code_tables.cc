#include "agent/profile/writers/protobuf/code_tables.h"

#include <algorithm>

#include "agent/plumbing/formatted.h"

namespace belay::profile {
namespace {

// A Java source file's path under its source root, or a native function's library.
std::string file_of(const Profile& profile, const Function& function) {
  const std::string_view owner = profile.strings()[function.owner];
  if (function.origin == Origin::kNative) return std::string(owner);
  if (function.source == 0) return {};
  return formatted("{}{}", owner.substr(0, owner.rfind('/') + 1), profile.strings()[function.source]);
}

}  // namespace

Message CodeTables::value_type(std::string_view name, std::string_view unit) {
  enum : uint8_t { kType = 1, kUnit };
  return Message().number(kType, strings.intern(name)).number(kUnit, strings.intern(unit));
}

Message CodeTables::line_of(uint32_t location) const {
  enum : uint8_t { kFunction = 1, kNumber };
  return Message().number(kFunction, locations[location].function).number(kNumber, locations[location].line);
}

std::vector<uint64_t> CodeTables::locations_of(StackId stack) {
  std::vector<uint64_t> ids;
  for_each_shown_frame(profile_, stack, [&](FrameId id) {
    if (frame_locations_[id] == 0) {
      const Frame& frame = profile_.frames()[id];
      const Code code{strings.intern(spelling.of_function(frame.function)),
                      strings.intern(file_of(profile_, profile_.function_in(id)))};
      frame_locations_[id] = locations.intern({functions.intern(code), frame.line});
    }
    ids.push_back(frame_locations_[id]);
  });
  return ids;
}

std::vector<std::pair<std::string_view, std::string>> CodeTables::texts_of(const Sample& sample,
                                                                           std::string_view thread_key,
                                                                           std::string_view state_key) const {
  constexpr std::array<std::string_view, 3> kStates = {"", "runnable", "sleeping"};
  std::vector<std::pair<std::string_view, std::string>> texts;
  const auto add = [&](std::string_view key, std::string_view value) {
    const bool taken = std::ranges::any_of(texts, [&](const auto& text) { return text.first == key; });
    if (!taken && !value.empty()) texts.emplace_back(key, value);
  };
  for (const auto& [key, value] : parse_labels(profile_.strings()[sample.labels])) add(key, value);
  add(thread_key, profile_.strings()[profile_.threads()[sample.thread].name]);
  add(state_key, kStates[static_cast<size_t>(sample.state)]);
  add("class", spelling.of_class(sample.class_name));
  return texts;
}

}  // namespace belay::profile
