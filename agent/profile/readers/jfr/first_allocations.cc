#include "agent/profile/readers/jfr/first_allocations.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "agent/profile/readers/jfr/description.h"

namespace belay::profile::jfr {
namespace {

// A virtual thread's sample has the weight of a carrier that it does not name, so they all count as one.
uint64_t allocating_thread(const Value& thread) {
  return thread["virtual"].number() != 0 ? 0 : thread["javaThreadId"].number();
}

struct ThreadAllocations {
  void add_sample(uint64_t ticks, uint64_t weight) {
    if (ticks < first_ticks) {
      first_ticks = ticks;
      std::swap(first_weight, weight);
    }
    ++samples;
    later_sum += weight;
    later_largest = std::max(later_largest, weight);
  }

  uint64_t samples = 0;
  uint64_t first_ticks = UINT64_MAX;
  uint64_t first_weight = 0;
  uint64_t later_sum = 0;
  uint64_t later_largest = 0;
  std::vector<uint64_t> counter;  // The JVM's own, which is read as a chunk begins and as it ends.
};

}  // namespace

void FirstAllocations::survey(const Chunk& chunk, uint32_t pid) {
  if (std::exchange(pid_, pid) != pid) settled_.clear();
  std::map<uint64_t, ThreadAllocations> threads;
  chunk.for_each_event([&](const Type& type) -> Chunk::Visitor {
    if (type.name == kAllocationSampleType) {
      return [&](const Value& event) {
        threads[allocating_thread(event["eventThread"])].add_sample(event["startTime"].number(),
                                                                    event["weight"].number());
      };
    }
    if (type.name == "jdk.ThreadAllocationStatistics") {
      return [&](const Value& event) {
        threads[allocating_thread(event["thread"])].counter.push_back(event["allocated"].number());
      };
    }
    if (type.name != "jdk.ThreadStart") return nullptr;
    return [&](const Value& event) { settled_.insert(allocating_thread(event["thread"])); };
  });
  uint64_t later_sum = 0;
  uint64_t later_samples = 0;
  for (const auto& [id, thread] : threads) {
    later_sum += thread.later_sum;
    later_samples += std::max<uint64_t>(thread.samples, 1) - 1;
  }
  firsts_.clear();
  for (const auto& [id, thread] : threads) {
    if (thread.samples == 0 || !settled_.insert(id).second) continue;
    uint64_t most =
        thread.samples > 1 ? thread.later_largest : later_sum / std::max<uint64_t>(later_samples, 1);
    if (id != 0 && thread.counter.size() > 1) {
      const auto [before, after] = std::ranges::minmax(thread.counter);
      most = after - before - std::min(after - before, thread.later_sum);
    }
    firsts_[id] = {thread.first_ticks, most};
  }
}

uint64_t FirstAllocations::weight_of(const Value& sample) {
  const uint64_t stated = sample["weight"].number();
  const auto first = firsts_.find(allocating_thread(sample["eventThread"]));
  if (first == firsts_.end() || first->second.ticks != sample["startTime"].number()) return stated;
  const uint64_t weight = std::min(stated, first->second.most);
  firsts_.erase(first);
  left_out_ += stated - weight;
  return weight;
}

}  // namespace belay::profile::jfr
