// No generation is freed while a reader can reach it, and a reader finds it whole.

#include "safety/epoch.h"
#include "stress/models/model.h"

namespace belay::models::reclaiming {
namespace {

constexpr int kFreed = -1;

Epochs epochs;
Published<int> current;
std::array<int, 3> generations;

// As Reclaimer does, but without the heap.
void rotate() {
  int* old = nullptr;
  for (int& next : generations) {
    next = 1;
    current.publish(&next);
    if (old != nullptr && epochs.readers_gone(epochs.advance())) *old = kFreed;
    old = &next;
  }
}

// Both readers have the same token, and so try the same slot first.
void read() {
  const Pin pin = epochs.pin();
  const int* generation = current.get(pin);
  require(generation == nullptr || *generation == 1, "a reader reached a freed generation");
}

const bool added = add({.name = "epochs", .threads = {rotate, read, read}});

}  // namespace
}  // namespace belay::models::reclaiming
