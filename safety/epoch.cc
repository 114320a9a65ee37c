#include "safety/epoch.h"

#include <algorithm>

#include "safety/failpoint.h"
#include "safety/hash.h"
#include "safety/platform/machine.h"

namespace belay {

Pin Epochs::pin() {
  // The epoch may end before the slot is claimed. An older epoch only protects more.
  const uint64_t current = epoch_.load() + 1;
  BELAY_FAILPOINT(kReclamationStep);
  const uint64_t first = hash_word(0, machine::thread_token());
  for (size_t attempt = 0; attempt < kSlots; ++attempt) {
    std::atomic<uint64_t>& slot = slots_[(first + attempt) % kSlots].epoch;
    uint64_t free = 0;
    if (!slot.compare_exchange_strong(free, current)) continue;
    BELAY_FAILPOINT(kReclamationStep);
    return Pin(&slot);
  }
  return Pin(nullptr);
}

bool Epochs::readers_gone(uint64_t epoch) const {
  return std::ranges::all_of(slots_, [&](const Slot& slot) {
    const uint64_t pinned = slot.epoch.load();
    return pinned == 0 || pinned > epoch;
  });
}

}  // namespace belay
