#include <algorithm>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/profile/views/stack_tree.h"
#include "agent/profile/writers/writers.h"

namespace belay::profile {

template <>
void write_as<Format::kCollapsed>(const Profile& profile, const OutputSettings& settings, ByteSink& sink) {
  const Metric metric = chosen_metric(profile, settings);
  const bool weighted = settings.total && profile.totals(metric).weight > 0;
  StackTree tree;
  const std::vector<Profile::Totals> totals = TreeBuilder(profile, settings, tree).fold(metric);

  StringTable safe_texts;
  std::vector<uint32_t> safe_ids(tree.frames.size());
  for (uint32_t frame = 0; frame < tree.frames.size(); ++frame) {
    std::string text = printable(tree.texts[tree.frames[frame].text]);
    std::ranges::replace(text, ';', '|');
    safe_ids[frame] = safe_texts.intern(text);
  }

  std::vector<std::string_view> frames;
  for (uint32_t leaf = 0; leaf < totals.size() && !sink.failed(); ++leaf) {
    if (totals[leaf].count == 0) continue;
    frames.clear();
    for (uint32_t node = leaf; node != 0; node = tree.nodes[node].parent) {
      frames.push_back(safe_texts[safe_ids[tree.nodes[node].frame]]);
    }
    if (!settings.reverse) std::ranges::reverse(frames);
    for (size_t i = 0; i < frames.size(); ++i) {
      sink.write(frames[i]);
      sink.write(i + 1 < frames.size() ? ";" : " ");
    }
    sink.write(formatted("{}\n", weighted ? totals[leaf].weight : totals[leaf].count));
  }
}

}  // namespace belay::profile
