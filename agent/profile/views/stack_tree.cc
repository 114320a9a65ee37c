#include "agent/profile/views/stack_tree.h"

#include <ranges>
#include <variant>

#include "agent/profile/views/counter_names.h"

namespace belay::profile {

static_assert(static_cast<ShownKind>(FrameType::kAnyJava) == ShownKind::kAnyJava);

TreeBuilder::TreeBuilder(const Profile& profile, const OutputSettings& settings, StackTree& tree)
    : profile_(profile),
      settings_(settings),
      tree_(tree),
      spelling_(profile, settings),
      stable_settings_(settings),
      shown_frames_(profile.frames().size()),
      stack_nodes_(settings.threads ? 0 : profile.stacks().size()) {
  stable_settings_.norm = true;
  if (settings.format == Format::kFlameGraph) return;
  if (const std::vector<StringId> names = counter_names(profile); names.size() == 1) sole_counter_ = names[0];
}

uint32_t TreeBuilder::shown_name(ShownKind kind, const auto& spell) {
  const std::string text = spell(spelling_);
  const uint32_t frame = shown(text, kind);
  if (settings_.format != Format::kFlameGraph) return frame;
  if (const std::string stable = spell(Spelling(profile_, stable_settings_)); stable != text)
    tree_.stable_texts[tree_.frames[frame].text] = tree_.texts.intern(stable);
  return frame;
}

std::optional<uint32_t> TreeBuilder::node_of(const Sample& sample) {
  const Key key{sample.stack, settings_.threads ? sample.thread : 0, sample.class_name,
                static_cast<uint32_t>(metric_of(sample.event))};
  if (!settings_.threads && settings_.include.empty() && settings_.exclude.empty()) return place(key);
  uint32_t& node = placed_[key];
  if (node == 0) node = spelling_.admits(sample) ? place(key) : kDropped;
  return node == kDropped ? std::nullopt : std::optional(node);
}

std::deque<Profile::Totals> TreeBuilder::fold(Metric metric) {
  std::deque<Profile::Totals> totals(tree_.nodes.size());
  place_each<std::monostate>(
      [&](const auto& add) {
        profile_.for_each_sample(metric, [&](const Sample& sample) { add(sample, {}); });
      },
      [&](const Sample& sample, std::monostate /*extra*/, uint32_t node) {
        if (node >= totals.size()) totals.resize(tree_.nodes.size());
        totals[node].add(sample);
      });
  return totals;
}

uint32_t TreeBuilder::place(const Key& key) {
  const auto metric = static_cast<Metric>(key.metric);
  const bool has_class =
      key.class_name != 0 && (metric != Metric::kCounter || key.class_name != sole_counter_);
  const uint32_t leaf = has_class ? shown_class(key.class_name, metric) : 0;
  const bool has_stack = (metric != Metric::kSpan && metric != Metric::kProc) || key.class_name == 0;
  const uint32_t node = has_stack ? place_stack(key.stack, key.thread) : root_of(key.thread);
  return has_class ? tree_.nodes.intern({node, leaf}) : node;
}

// Stack 0 is a frame of its own, and no stack's caller.
uint32_t TreeBuilder::place_stack(StackId stack, ThreadId thread) {
  const bool remembers = !stack_nodes_.empty();
  uint32_t node = 0;
  unplaced_.clear();
  do {
    if (remembers && (node = stack_nodes_[stack]) != 0) break;
    const auto [caller, frame] = profile_.stacks()[stack];
    unplaced_.emplace_back(stack, shown_frame(frame));
    stack = caller;
  } while (stack != 0);
  if (node == 0) node = root_of(thread);
  for (const auto& [id, frame] : std::views::reverse(unplaced_)) {
    node = tree_.nodes.intern({node, frame});
    if (remembers) stack_nodes_[id] = node;
  }
  return node;
}

uint32_t TreeBuilder::root_of(ThreadId thread) {
  return thread == 0 ? 0 : tree_.nodes.intern({0, shown(spelling_.of_thread(thread), ShownKind::kThread)});
}

uint32_t TreeBuilder::shown_class(StringId name, Metric metric) {
  const uint64_t key = (static_cast<uint64_t>(metric) << 32) | name;
  if (const uint32_t* known = shown_classes_.find({key})) return *known;
  const uint32_t frame = shown_name(
      ShownKind::kClass, [&](const Spelling& spelling) { return spelling.of_class(name, metric); });
  shown_classes_.add({key}, frame);
  return frame;
}

uint32_t TreeBuilder::shown(std::string_view text, ShownKind kind) {
  return tree_.frames.intern({tree_.texts.intern(text.empty() ? "[unknown]" : text), kind});
}

uint32_t TreeBuilder::shown_frame(FrameId id) {
  if (shown_frames_[id] != 0) return shown_frames_[id];
  // Only colours show a frame's kind. Elsewhere it would keep stacks apart that read the same.
  ShownKind kind = ShownKind::kAnyJava;
  if (settings_.format == Format::kFlameGraph) {
    const bool problem = id == 0 || profile_.function_in(id).origin == Origin::kProblem;
    kind = problem ? ShownKind::kProblem : static_cast<ShownKind>(profile_.frames()[id].type);
  }
  return shown_frames_[id] =
             shown_name(kind, [&](const Spelling& spelling) { return spelling.of_frame(id); });
}

}  // namespace belay::profile
