#pragma once

// Counts of what applications do with contexts, in stripes, so that threads seldom share a cache line.

#include <atomic>

#include "agent/resident/tables.h"
#include "safety/hash.h"
#include "safety/platform/machine.h"

namespace belay::resident {

struct alignas(64) TallyStripe {
  std::array<std::atomic<uint64_t>, static_cast<size_t>(Tally::kCut) + 1> sums;

  void add(Tally tally, uint64_t amount) {
    sums[static_cast<size_t>(tally)].fetch_add(amount, std::memory_order_relaxed);
  }
};
inline constinit std::array<TallyStripe, 256> tally_stripes{};

inline TallyStripe& own_stripe() {
  return tally_stripes[hash_word(0, machine::thread_token()) % tally_stripes.size()];
}
inline void add_to(Tally tally) { own_stripe().add(tally, 1); }

inline uint64_t sum_of(Tally tally) {
  uint64_t sum = 0;
  if (tally > Tally::kCut) return sum;
  for (const TallyStripe& stripe : tally_stripes)
    sum += stripe.sums[static_cast<size_t>(tally)].load(std::memory_order_relaxed);
  return sum;
}

}  // namespace belay::resident
