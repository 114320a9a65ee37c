#include "agent/profile/views/stack_tree.h"

#include <ranges>

#include "agent/profile/views/counter_names.h"

namespace belay::profile {

static_assert(static_cast<ShownKind>(FrameType::kAnyJava) == ShownKind::kAnyJava);

TreeBuilder::TreeBuilder(const Profile& profile, const OutputSettings& settings, StackTree& tree)
    : profile_(profile),
      settings_(settings),
      tree_(tree),
      spelling_(profile, settings),
      stable_settings_(settings),
      shown_frames_(profile.frames().size()) {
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
  uint32_t& node = placed_[key];
  if (node == 0) node = spelling_.admits(sample) ? place(key) : kDropped;
  return node == kDropped ? std::nullopt : std::optional(node);
}

std::vector<Profile::Totals> TreeBuilder::fold(Metric metric) {
  // Placing all first gives the table its final size, so that it is never copied to grow.
  profile_.for_each_sample(metric, [&](const Sample& sample) { node_of(sample); });
  std::vector<Profile::Totals> totals(tree_.nodes.size());
  profile_.for_each_sample(metric, [&](const Sample& sample) {
    if (const auto node = node_of(sample)) totals[*node].add(sample);
  });
  return totals;
}

uint32_t TreeBuilder::place(const Key& key) {
  std::vector<uint32_t> leaf_first;
  const auto metric = static_cast<Metric>(key.metric);
  const auto spell_class = [&](const Spelling& spelling) {
    return spelling.of_class(key.class_name, metric);
  };
  if (key.class_name != 0 && (metric != Metric::kCounter || key.class_name != sole_counter_))
    leaf_first.push_back(shown_name(ShownKind::kClass, spell_class));
  if ((metric != Metric::kSpan && metric != Metric::kProc) || key.class_name == 0)
    for_each_shown_frame(profile_, key.stack,
                         [&](FrameId frame) { leaf_first.push_back(shown_frame(frame)); });
  if (key.thread != 0) leaf_first.push_back(shown(spelling_.of_thread(key.thread), ShownKind::kThread));
  uint32_t node = 0;
  for (const uint32_t next : std::views::reverse(leaf_first)) node = tree_.nodes.intern({node, next});
  return node;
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
