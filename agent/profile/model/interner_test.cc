#include "agent/profile/model/interner.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "agent/profile/model/model.h"

namespace belay::profile::test {
namespace {

// Short and long branches, so that ids outgrow the index as well as the other way round.
TEST(Interner, NumbersATreeAsAMapDoes) {
  for (const uint32_t longest : {2, 300}) {
    Interner<StackNode> tree;
    std::map<std::pair<StackId, FrameId>, StackId> ids = {{{0, 0}, 0}};
    std::mt19937 random(longest);
    while (ids.size() < 20'000) {
      if (random() % 1000 == 0) tree = Interner(tree);
      if (random() % 1000 == 0) tree.rewrite([](uint32_t, StackNode node) { return std::optional(node); });
      auto stack = static_cast<StackId>(random() % ids.size());
      for (size_t left = 1 + (random() % longest); left > 0; --left) {
        const StackNode node{stack, static_cast<FrameId>(random() % 3)};
        const auto [entry, added] = ids.try_emplace({node.caller, node.frame}, ids.size());
        stack = entry->second;
        ASSERT_EQ(tree.find(node), added ? std::nullopt : std::optional(stack));
        ASSERT_EQ(tree.intern(node), stack);
      }
    }
    for (const auto& [node, id] : ids) ASSERT_EQ(tree.find({node.first, node.second}), id);
  }
}

TEST(Interner, ADeepStackTakesLittleMoreThanItsNodes) {
  Interner<StackNode> tree;
  for (StackId stack = 0; stack < 100'000;) stack = tree.intern({stack, 1});
  EXPECT_LT(tree.bytes(), 101'000 * sizeof(StackNode));
}

}  // namespace
}  // namespace belay::profile::test
