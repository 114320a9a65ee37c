// Waits take turns in one slot, and a reader never gets a mixture of them.

#include "agent/sources/lock/waiters.h"

#include <cstring>

#include "stress/models/model.h"

namespace belay::models::waiting {
namespace {

using sources::Wait;
using sources::Waiters;

Waiters waiters;

Wait wait_marked(uint64_t mark) {
  std::array<char, Wait::kMostNameBytes> name{};
  name.fill(static_cast<char>(mark));
  return {{.address = Address(mark), .hash = mark}, {name.data(), name.size()}};
}

uint64_t enter(uint64_t mark) {
  const auto key = waiters.enter(mark * Waiters::kCapacity, wait_marked(mark));
  require(key.has_value(), "a wait found no room");
  return key.value_or(0);
}

void wait_first() {
  const uint64_t key = enter(1);
  give_cue();
  waiters.leave(key);
}

void wait_next() { enter(2); }

void look() {
  waiters.for_each([](const Wait& found) {
    const Wait whole = wait_marked(found.lock.hash);
    require(std::memcmp(&found, &whole, sizeof whole) == 0, "a wait was torn");
    return true;
  });
}

// Each of a wait's 33 words can be stale or not, which is too many to try.
const bool added = add({.name = "waiters",
                        .threads = {wait_first, on_cue<wait_next>, on_cue<look>},
                        .preemptions = Model::kOnlyAtRandom});

}  // namespace
}  // namespace belay::models::waiting
