#include <algorithm>
#include <ranges>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/profile/views/stack_tree.h"
#include "agent/profile/writers/writers.h"

namespace belay::profile {
namespace {

// The frames of one node after another, as text. Neighbours mostly differ only in their last few.
class CollapsedLine {
 public:
  explicit CollapsedLine(const StackTree& tree) : tree_(tree) {
    for (uint32_t frame = 0; frame < tree.frames.size(); ++frame) {
      std::string text = printable(tree.texts[tree.frames[frame].text]);
      std::ranges::replace(text, ';', '|');
      names_.push_back(safe_texts_[safe_texts_.intern(text)]);
    }
  }

  void move_to(uint32_t node) {
    added_.clear();
    while (node != path_.back().node) {
      if (node < path_.back().node) {
        path_.pop_back();
      } else {
        added_.push_back(node);
        node = tree_.nodes[node].parent;
      }
    }
    text_.resize(path_.back().end);
    for (const uint32_t next : std::views::reverse(added_)) {
      if (text_.size() <= kMostHeld) text_.append(name_of_node(next)).push_back(';');
      path_.push_back({next, text_.size()});
    }
  }

  void write(ByteSink& sink, bool leaf_first) const {
    if (!leaf_first && text_.size() <= kMostHeld) return sink.write({text_.data(), text_.size() - 1});
    for (size_t i = 1; i < path_.size(); ++i) {
      if (i > 1) sink.write(";");
      sink.write(name_of_node(path_[leaf_first ? path_.size() - i : i].node));
    }
  }

 private:
  struct Step {
    uint32_t node;
    size_t end;  // In the text.
  };
  // A long name that recurses can make a line far larger than the profile.
  static constexpr size_t kMostHeld = size_t{64} << 10;

  std::string_view name_of_node(uint32_t node) const { return names_[tree_.nodes[node].frame]; }

  const StackTree& tree_;
  StringTable safe_texts_;
  std::vector<std::string_view> names_;  // By frame.
  std::vector<Step> path_ = {{0, 0}};    // From the root, so the ids rise.
  std::vector<uint32_t> added_;
  std::string text_;
};

}  // namespace

template <>
void write_as<Format::kCollapsed>(const Profile& profile, const OutputSettings& settings, ByteSink& sink) {
  const Metric metric = chosen_metric(profile, settings);
  const bool weighted = settings.total && profile.totals(metric).weight > 0;
  StackTree tree;
  const std::deque<Profile::Totals> totals = TreeBuilder(profile, settings, tree).fold(metric);

  CollapsedLine line(tree);
  for (uint32_t leaf = 1; leaf < totals.size() && !sink.failed(); ++leaf) {
    if (totals[leaf].count == 0) continue;
    line.move_to(leaf);
    line.write(sink, settings.reverse);
    sink.write(formatted(" {}\n", weighted ? totals[leaf].weight : totals[leaf].count));
  }
}

}  // namespace belay::profile
