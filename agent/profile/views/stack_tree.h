#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/profile/model/flat_map.h"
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

    uint32_t parent_id() const { return parent; }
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

  // produce(add) calls add(sample, extra) for each sample, and visit(sample, extra, node) gets those that
  // pass the filters, in order. It looks ahead, or it would mostly wait for memory.
  template <typename Extra>
  void place_each(const auto& produce, const auto& visit);
  // What ends at each node, by node.
  std::deque<Profile::Totals> fold(Metric metric);
  const Spelling& spelling() const { return spelling_; }

 private:
  struct Key {
    StackId stack;
    ThreadId thread;
    StringId class_name;
    uint32_t metric;
  };
  static constexpr uint32_t kDropped = UINT32_MAX;

  std::optional<uint32_t> node_of(const Sample& sample);
  uint32_t place(const Key& key);
  uint32_t place_stack(StackId stack, ThreadId thread);
  uint32_t root_of(ThreadId thread);
  uint32_t shown_class(StringId name, Metric metric);
  uint32_t shown(std::string_view text, ShownKind kind);
  uint32_t shown_frame(FrameId id);
  uint32_t shown_name(ShownKind kind, const auto& spell);

  const Profile& profile_;
  const OutputSettings& settings_;
  StackTree& tree_;
  Spelling spelling_;
  OutputSettings stable_settings_;
  std::vector<uint32_t> shown_frames_;
  FlatMap<1, uint32_t> shown_classes_;  // By name and metric.
  std::vector<uint32_t> stack_nodes_;   // By stack, once it is placed. Empty if threads are roots.
  DenseMap<Key, uint32_t> placed_;      // Only if threads or filters make placing a sample slow.
  std::vector<std::pair<StackId, uint32_t>>
      unplaced_;  // Of the stack in hand, leaf first, with their frames.
  // The only perf event. As a leaf it would hide every method in a flat table; the report sets it apart.
  StringId sole_counter_ = 0;
};

template <typename Extra>
void TreeBuilder::place_each(const auto& produce, const auto& visit) {
  std::array<std::pair<Sample, Extra>, 32> batch;
  size_t held = 0;
  const auto drain = [&] {
    const auto all = std::span(batch).first(std::exchange(held, 0));
    for (const auto& [sample, extra] : all) {
      __builtin_prefetch(&profile_.frames()[profile_.stacks()[sample.stack].frame]);
      if (!stack_nodes_.empty()) __builtin_prefetch(&tree_.nodes[stack_nodes_[sample.stack]]);
    }
    for (const auto& [sample, extra] : all) {
      if (const std::optional<uint32_t> node = node_of(sample)) visit(sample, extra, *node);
    }
  };
  produce([&](const Sample& sample, const Extra& extra) {
    __builtin_prefetch(&profile_.stacks()[sample.stack]);
    if (!stack_nodes_.empty()) __builtin_prefetch(&stack_nodes_[sample.stack]);
    batch[held++] = {sample, extra};
    if (held == batch.size()) drain();
  });
  drain();
}

}  // namespace belay::profile
