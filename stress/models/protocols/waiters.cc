// Waits take turns in one slot, and a reader never gets a mixture of them.

#include "agent/sources/lock/waiters.h"

#include "stress/models/model.h"

namespace belay::models::waiting {
namespace {

sources::Waiters waiters;

template <uint64_t kMark>
void wait() {
  const sources::Wait awaited({.address = Address(kMark), .hash = kMark}, "");
  const auto key = waiters.enter(kMark * sources::Waiters::kCapacity, awaited);
  require(key.has_value(), "a wait found no room");
  waiters.leave(*key);
}

void look() {
  waiters.for_each([](const sources::Wait& found) {
    require(found.lock.hash != 0 && found.lock.address == Address(found.lock.hash), "a wait was torn");
    return true;
  });
}

// Each of a wait's 32 words can be stale or not, which is too many to try.
const bool added =
    add({.name = "waiters", .threads = {wait<1>, wait<2>, look}, .preemptions = Model::kOnlyAtRandom});

}  // namespace
}  // namespace belay::models::waiting
