#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "agent/profile/model/interner.h"
#include "agent/profile/model/profile.h"
#include "agent/profile/views/spelling.h"
#include "agent/profile/writers/output.h"

namespace belay::profile {

// A FrameType, or one of the things that are drawn as frames. The viewer has the same numbers.
enum class LabelKind : uint32_t { kAnyJava = 7, kClass, kThread, kProblem };

// Stacks as an output shows them: those that look the same are one. Several profiles can share a tree.
struct LabelTree {
  struct Label {
    uint32_t text;
    LabelKind kind;
  };
  struct Node {
    uint32_t parent;  // Always a lower id. Node 0 is the root, which has no label.
    uint32_t label;
  };

  std::string_view text_of(uint32_t node) const { return texts[labels[nodes[node].label].text]; }
  LabelKind kind_of(uint32_t node) const { return labels[nodes[node].label].kind; }

  StringTable texts;
  Interner<Label> labels;
  Interner<Node> nodes;
};

// Places a profile's samples in a tree: under their thread if asked, and with their class as the leaf.
class Labeler {
 public:
  Labeler(const Profile& profile, const OutputSettings& settings, LabelTree& tree);

  // Nothing if the filters drop the sample.
  std::optional<uint32_t> node_of(const Sample& sample);
  // What ends at each node, by node.
  std::vector<Profile::Totals> fold(Metric metric);
  const Spelling& spelling() const { return spelling_; }

 private:
  struct Key {
    StackId stack;
    ThreadId thread;
    StringId class_name;
  };
  static constexpr uint32_t kDropped = UINT32_MAX;

  uint32_t place(const Key& key);
  uint32_t label(std::string_view text, LabelKind kind);
  uint32_t label_of(FrameId id);

  const Profile& profile_;
  const OutputSettings& settings_;
  LabelTree& tree_;
  Spelling spelling_;
  std::vector<uint32_t> frame_labels_;
  DenseMap<Key, uint32_t> placed_;
};

}  // namespace belay::profile
