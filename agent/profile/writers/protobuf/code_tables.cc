#include "agent/profile/writers/protobuf/code_tables.h"

#include <algorithm>

#include "agent/plumbing/formatted.h"

namespace belay::profile {
namespace {

// A Java source file's path under its source root, or a native function's library.
std::string file_of(const Profile& profile, const Frame& frame) {
  if (frame.type == FrameType::kKernel) return std::string(kKernelFile);
  const Function& function = profile.functions()[frame.function];
  const std::string_view owner = profile.strings()[function.owner];
  if (function.origin == Origin::kNative) return std::string(owner);
  if (function.source == 0) return {};
  return formatted("{}{}", owner.substr(0, owner.rfind('/') + 1), profile.strings()[function.source]);
}

}  // namespace

Message CodeTables::value_type(std::string_view name, std::string_view unit) {
  using enum ValueTypeField;
  return Message().number(kType, strings.intern(name)).number(kUnit, strings.intern(unit));
}

Message CodeTables::line_of(uint32_t location) const {
  using enum LineField;
  return Message().number(kFunction, locations[location].function).number(kNumber, locations[location].line);
}

void CodeTables::for_each_sample(Metric metric, const SampleVisitor& visit) {
  if (excerpt_ == nullptr) {
    return profile_.for_each_sample(metric, [&](const Sample& one) {
      if (spelling.admits(one)) visit(one);
    });
  }
  struct Identity {
    Path path;
    ThreadId thread;
    StringId labels;
    uint64_t state;
    TraceIds trace;
  };
  DenseMap<Identity, Profile::Totals> sums;
  for (const Sample& one : excerpt_->samples) {
    if (!spelling.admits(one)) continue;
    sums[{path_of(one), settings_.threads ? one.thread : 0, one.labels, static_cast<uint64_t>(one.state),
          one.trace}]
        .add(one);
  }
  for (uint32_t i = 0; i < sums.size(); ++i) {
    const Identity& like = sums.key(i);
    if (sums.value(i).count == 0 && sums.value(i).weight == 0) continue;
    visit({.state = static_cast<record::ThreadState>(like.state),
           .stack = like.path.stack,
           .thread = like.thread,
           .class_name = like.path.leaf_class,
           .count = sums.value(i).count,
           .weight = sums.value(i).weight,
           .labels = like.labels,
           .trace = like.trace});
  }
}

std::vector<uint64_t> CodeTables::locations_of(Path path) {
  std::vector<uint64_t> ids;
  if (path.leaf_class != 0)
    ids.push_back(locations.intern(
        {functions.intern({strings.intern(spelling.of_class(path.leaf_class, excerpt_->metric)), 0}), 0}));
  for_each_shown_frame(profile_, path.stack, [&](FrameId id) {
    if (frame_locations_[id] == 0) {
      const Frame& frame = profile_.frames()[id];
      const Code code{strings.intern(spelling.of_function(frame.function)),
                      strings.intern(file_of(profile_, frame))};
      frame_locations_[id] = locations.intern({functions.intern(code), frame.line});
    }
    ids.push_back(frame_locations_[id]);
  });
  return ids;
}

std::vector<std::pair<std::string_view, std::string>> CodeTables::texts_of(const Sample& sample,
                                                                           std::string_view thread_key,
                                                                           std::string_view state_key) const {
  std::vector<std::pair<std::string_view, std::string>> texts;
  const auto add = [&](std::string_view key, std::string_view value) {
    const bool taken = std::ranges::any_of(texts, [&](const auto& text) { return text.first == key; });
    if (!taken && !value.empty()) texts.emplace_back(key, value);
  };
  for (const auto& [key, value] : parse_labels(profile_.strings()[sample.labels])) add(key, value);
  add(thread_key, profile_.strings()[profile_.threads()[sample.thread].name]);
  add(state_key, kStateTags[static_cast<size_t>(sample.state)]);
  const Metric metric = metric_of(sample.event);
  if (excerpt_ == nullptr) add(traits_of(metric).class_title, spelling.of_class(sample.class_name, metric));
  return texts;
}

}  // namespace belay::profile
