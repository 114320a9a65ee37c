// Two writers and the reader share a ring so small that it pads, wraps and fills. Each record is read once.

#include "agent/record/ring.h"

#include "stress/models/model.h"

namespace belay::models::recording {
namespace {

struct Record {
  record::RecordHeader header{.size = sizeof(Record), .type = record::RecordType::kSample};
  std::array<uint64_t, 2> values;
};

record::RingState state;
alignas(8) std::array<std::byte, 64> bytes;
const record::Ring ring(state, bytes);
Epochs epochs;
const Pin pin = epochs.owner_pin();
std::array<uint64_t, 2> sums_written;
uint64_t sum_read;

template <size_t kSelf>
void write() {
  for (const uint64_t value : {1 << (8 * kSelf), 16 << (8 * kSelf)}) {
    std::byte* room = ring.try_claim(pin, sizeof(Record));
    if (room == nullptr) continue;
    const Record record{.values = {value, ~value}};
    std::memcpy(room, &record, sizeof record);
    ring.commit(pin, sizeof record);
    ring.release(pin);
    sums_written[kSelf] += value;
  }
}

void drain() {
  const auto progress = ring.read(pin, ring.consumed(pin), [](std::span<const std::byte> found) {
    Record record;
    std::memcpy(&record, found.data(), sizeof record);
    require(found.size() == sizeof record && record.values[0] == ~record.values[1], "a record was torn");
    sum_read += record.values[0];
  });
  require(!progress.damaged, "the ring made no sense");
  ring.consume(pin, progress.position);
}

void drain_the_rest() {
  drain();
  require(sum_read == sums_written[0] + sums_written[1], "a record was lost, or read twice");
}

const bool added = add({.name = "ring", .threads = {write<0>, write<1>, drain}, .at_end = drain_the_rest});

}  // namespace
}  // namespace belay::models::recording
