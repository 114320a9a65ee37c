#include "agent/profile/model/outline.h"

#include <gtest/gtest.h>

#include <map>

#include "agent/profile/test_support.h"

namespace belay::profile::test {
namespace {

TEST(Outline, IsShortAndKeepsEachSitesShareOfManyStacks) {
  Profile profile;
  const std::array<std::string, 3> sites = {"a/Cache.put", "a/Queue.add", "a/Pool.grow"};
  std::map<FrameId, double> missing;
  for (uint64_t i = 0; i < 10'000; ++i) {
    const StackId stack = stack_of(profile, {"a/App.route" + std::to_string(i), sites[i % 7 % 3]});
    const uint64_t weight = i % 7 == 2 ? 4000 : 1000;
    profile.add({.event = record::Event::kLive, .stack = stack, .weight = weight});
    missing[profile.stacks()[stack].frame] += static_cast<double>(weight);
  }
  const std::vector<Sample> outline = outline_of(profile, Metric::kLive);
  EXPECT_LE(outline.size(), 300);
  for (const Sample& sample : outline)
    missing[profile.stacks()[sample.stack].frame] -= static_cast<double>(sample.weight);
  for (const auto& [site, bytes] : missing)
    EXPECT_NEAR(bytes, 0, static_cast<double>(profile.totals(Metric::kLive).weight) / 100);
}

}  // namespace
}  // namespace belay::profile::test
