// What guarded loads read between two equal stamps is not from the middle of a pause.

#include "agent/hotspot/heap/objects.h"
#include "stress/models/model.h"

namespace belay::models::stamping {
namespace {

std::atomic<uint8_t> collecting;
std::atomic<uint32_t> collections;
std::array<std::atomic<uint64_t>, 2> object;

const hotspot::Layout layout = [] {
  hotspot::Layout made{};
  made.objects.collecting = Address::of(&collecting);
  made.objects.collections = Address::of(&collections);
  return made;
}();

// This stands for a collector whose stores are seen in the order in which it makes them.
void collect() {
  collecting.store(1, std::memory_order_release);
  collections.store(1, std::memory_order_release);
  for (std::atomic<uint64_t>& field : object) field.store(1, std::memory_order_release);
  collecting.store(0, std::memory_order_release);
}

void read_object() {
  hotspot::Reader<SafeAccess> read;
  const std::optional<uint64_t> stamp = hotspot::heap_stamp(read, layout);
  const uint64_t first = read.u64(Address::of(object.data()));
  const uint64_t second = read.u64(Address::of(&object[1]));
  require(!stamp || hotspot::heap_stamp(read, layout) != stamp || first == second, "a pause went unnoticed");
}

const bool added = add({.name = "heap-stamp", .threads = {collect, read_object}, .preemptions = 4});

}  // namespace
}  // namespace belay::models::stamping
