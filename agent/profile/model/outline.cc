#include "agent/profile/model/outline.h"

#include <algorithm>

namespace belay::profile {

std::vector<Sample> outline_of(const Profile& profile, Metric snapshot) {
  constexpr uint64_t kEntries = 256;
  struct Thing {
    StringId class_name;
    FunctionId site;
    StackId stack;
    ThreadId thread;
    uint64_t size;
    uint64_t weight;
    uint64_t count;
    auto operator<=>(const Thing&) const = default;
  };
  std::vector<Thing> things;
  profile.for_each_sample(snapshot, [&](const Sample& sample) {
    const FunctionId site = profile.frames()[profile.stacks()[sample.stack].frame].function;
    things.push_back({sample.class_name, site, sample.stack, sample.thread, sample.detail,
                      std::max<uint64_t>(sample.weight / sample.count, 1), sample.count});
  });
  std::ranges::sort(things);

  const uint64_t step = profile.totals(snapshot).weight / kEntries;
  std::vector<Sample> outline;
  uint64_t owed = 0;
  for (const Thing& thing : things) {
    owed += thing.weight * thing.count;
    if (owed < step && &thing != &things.back()) continue;
    const uint64_t count = owed / thing.weight;
    owed -= count * thing.weight;
    outline.push_back({.event = first_event_of(snapshot),
                       .stack = thing.stack,
                       .thread = thing.thread,
                       .class_name = thing.class_name,
                       .count = count,
                       .weight = count * thing.weight,
                       .detail = thing.size});
  }
  return outline;
}

}  // namespace belay::profile
