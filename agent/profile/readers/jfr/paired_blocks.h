#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "agent/profile/model/profile.h"

namespace belay::profile::jfr {

// Finds the unfreed native memory in async-profiler's recordings, by pairing allocations and frees.
class PairedBlocks {
 public:
  void allocated(uint64_t ticks, uint64_t address, const Sample& sample) {
    calls_.push_back({ticks, address, sample});
  }
  void freed(uint64_t ticks, uint64_t address) {
    calls_.push_back({ticks, address, std::nullopt});
    has_frees_ = true;
  }

  // A chunk's events are in no order.
  void after_chunk(const Info& chunk) {
    if (calls_.empty()) return;
    period_.merge({.start_wall_ns = chunk.start_wall_ns, .duration_ns = chunk.duration_ns});
    std::ranges::stable_sort(calls_, {}, &Call::ticks);
    for (const Call& call : std::exchange(calls_, {})) {
      unfreed_.erase({chunk.pid, call.address});
      if (call.sample) unfreed_[{chunk.pid, call.address}] = *call.sample;
    }
  }

  // A recording with no frees was made with `nofree`. Each file knows only its own allocations, so the
  // snapshot is of no process, and replaces no other.
  void after_file(Profile& profile) const {
    if (!has_frees_) return;
    Snapshot snapshot{Metric::kLeak, period_};
    for (const auto& [block, sample] : unfreed_)
      snapshot.samples.emplace_back(sample).event = record::Event::kUnfreed;
    profile.info().merge({.events = {{Metric::kLeak}}});
    profile.add_snapshot(std::move(snapshot));
  }

 private:
  struct Call {
    uint64_t ticks;
    uint64_t address;
    std::optional<Sample> sample;  // None for a free.
  };

  std::vector<Call> calls_;
  std::map<std::pair<uint32_t, uint64_t>, Sample> unfreed_;  // By pid and address.
  Info period_;
  bool has_frees_ = false;
};

}  // namespace belay::profile::jfr
