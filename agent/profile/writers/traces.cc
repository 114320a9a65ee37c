// The text format of async-profiler: the heaviest stacks, then a flat table of leaves.

#include <algorithm>

#include "agent/plumbing/formatted.h"
#include "agent/plumbing/text.h"
#include "agent/profile/views/counter_names.h"
#include "agent/profile/views/stack_tree.h"
#include "agent/profile/writers/writers.h"

namespace belay::profile {
namespace {

using Totals = Profile::Totals;

// The indexes of up to `most` entries that have samples, heaviest first.
std::vector<uint32_t> heaviest(const std::deque<Totals>& totals, uint32_t most) {
  std::vector<uint32_t> order;
  for (uint32_t i = 0; i < totals.size(); ++i) {
    if (totals[i].count > 0) order.push_back(i);
  }
  std::ranges::stable_sort(order, std::greater(), [&](uint32_t i) { return totals[i].weight; });
  order.resize(std::min<size_t>(order.size(), most));
  return order;
}

}  // namespace

template <>
void write_as<Format::kText>(const Profile& profile, const OutputSettings& settings, ByteSink& sink) {
  const Metric metric = chosen_metric(profile, settings);
  const Totals all = profile.totals(metric);
  sink.write(formatted("--- Execution profile ---\nTotal samples       : {}\nEvent               : {}\n",
                       all.count, printable(title_of(profile, metric))));
  if (all.count == 0) sink.write(why_empty(profile, metric) + "\n");
  sink.write(quality_text(profile.info(), profile.quality()) + "\n");

  StackTree tree;
  std::deque<Totals> stacks = TreeBuilder(profile, settings, tree).fold(metric);
  const std::string_view unit = all.weight > 0 ? traits_of(metric).unit : "total";
  const uint64_t whole = all.weight > 0 ? all.weight : all.count;
  std::deque<Totals> leaves(tree.texts.size());
  for (uint32_t node = 0; node < stacks.size(); ++node) {
    if (all.weight == 0) stacks[node].weight = stacks[node].count;
    leaves[tree.frames[tree.nodes[node].frame].text].add(stacks[node]);
  }

  for (const uint32_t leaf : heaviest(stacks, settings.traces)) {
    const auto [count, weight] = stacks[leaf];
    sink.write(
        formatted("--- {} {} ({}), {}\n", weight, unit, percent(weight, whole, 2), counted(count, "sample")));
    size_t depth = 0;
    for (uint32_t node = leaf; node != 0; node = tree.nodes[node].parent) {
      sink.write(formatted("  [{:>2}] {}\n", depth++, printable(tree.text_of(node))));
    }
    sink.write("\n");
  }

  if (settings.flat == 0) return;
  sink.write(formatted("{:>12}  percent  samples  top\n  ----------  -------  -------  ---\n", unit));
  for (const uint32_t text : heaviest(leaves, settings.flat)) {
    const auto [count, weight] = leaves[text];
    sink.write(formatted("{:>12}  {:>7}  {:>7}  {}\n", weight, percent(weight, whole, 2), count,
                         printable(tree.texts[text])));
  }
}

}  // namespace belay::profile
