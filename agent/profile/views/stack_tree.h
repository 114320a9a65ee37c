#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "agent/profile/model/interner.h"
#include "agent/profile/model/profile.h"
#include "agent/profile/views/spelling.h"
#include "agent/schema/output_settings.h"

namespace belay::profile {

// A FrameType, or one of the things that are drawn as frames. The viewer has the same numbers.
enum class ShownKind : uint32_t { kAnyJava = 7, kClass, kThread, kProblem };

// Stacks as an output shows them: those that look the same are one. Several profiles can share a tree.
struct StackTree {
  struct ShownFrame {
    uint32_t text;
    ShownKind kind;
  };
  struct Node {
    uint32_t parent;  // Always a lower id. Node 0 is the root, which has no frame.
    uint32_t frame;
  };

  std::string_view text_of(uint32_t node) const { return texts[frames[nodes[node].frame].text]; }

  StringTable texts;
  Interner<ShownFrame> frames;
  Interner<Node> nodes;
  // For the report: the texts that a summary spells otherwise, since it drops a hidden class's address.
  DenseMap<uint32_t, uint32_t> stable_texts;
};

// Places a profile's samples in a tree: under their thread if asked, and with their class as the leaf.
class TreeBuilder {
 public:
  TreeBuilder(const Profile& profile, const OutputSettings& settings, StackTree& tree);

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
    uint32_t metric;
  };
  static constexpr uint32_t kDropped = UINT32_MAX;

  uint32_t place(const Key& key);
  uint32_t shown(std::string_view text, ShownKind kind);
  uint32_t shown_frame(FrameId id);
  uint32_t shown_name(ShownKind kind, const auto& spell);

  const Profile& profile_;
  const OutputSettings& settings_;
  StackTree& tree_;
  Spelling spelling_;
  OutputSettings stable_settings_;
  std::vector<uint32_t> shown_frames_;
  DenseMap<Key, uint32_t> placed_;
  // The only perf event. As a leaf it would hide every method in a flat table; the report sets it apart.
  StringId sole_counter_ = 0;
};

}  // namespace belay::profile
