// Threads that intern one key agree on its id, and whoever finds an id reads the whole entry.

#include "safety/dictionary.h"

#include "stress/models/model.h"

namespace belay::models::interning {
namespace {

constexpr Dictionary::Key kKey = {1, 2, 3};
constexpr std::array kValue = {std::byte{7}, std::byte{8}, std::byte{9}};

alignas(8) std::array<std::byte, Dictionary::kLeastBytes> region;
const Dictionary dictionary(region);
Epochs epochs;
const Pin pin = epochs.owner_pin();  // A pin of each thread's own would order them.
std::array<Dictionary::Id, 2> ids;

void expect_value(Dictionary::Id id) {
  std::array<std::byte, kValue.size()> value{};
  require(dictionary.read(pin, id, value) && value == kValue, "an entry was not whole");
}

template <size_t kSelf>
void intern() {
  const auto id = dictionary.intern(pin, kKey, kValue);
  require(static_cast<bool>(id), "a key was refused");
  expect_value(ids[kSelf] = *id);
}

void find() {
  if (const Dictionary::Id id = dictionary.find_or_zero(pin, kKey)) expect_value(id);
}

const bool added = add({.name = "dictionary", .threads = {intern<0>, intern<1>, find}, .at_end = [] {
                          require(ids[0] == ids[1], "a key has two ids");
                        }});

}  // namespace
}  // namespace belay::models::interning
