// No word of an arena goes to two threads, which would race, and only what does not fit is refused.

#include "safety/arena.h"

#include "stress/models/model.h"

namespace belay::models::allocating {
namespace {

std::array<uint64_t, 5> words;
const Arena arena(words);
Epochs epochs;
const Pin pin = epochs.owner_pin();

void allocate() {
  if (const size_t first = arena.allocate(pin, 2)) std::fill_n(arena.at(pin, first), 2, 1);
}

void expect_spent() { require(std::ranges::count(words, 1) == 4, "words were left over"); }

const bool added = add({.name = "arena", .threads = {allocate, allocate, allocate}, .at_end = expect_spent});

}  // namespace
}  // namespace belay::models::allocating
