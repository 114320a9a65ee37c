// Two calls compete for one entry, and a reader never gets a mixture of them.

#include "agent/capture/call_cache.h"

#include "stress/models/model.h"

namespace belay::models::caching {
namespace {

constexpr Address kPc(0x1234);

alignas(64) std::array<std::byte, 256> region;
const capture::CallCache cache(region);
Epochs epochs;
const Pin pin = epochs.owner_pin();

template <int kMark>
void put() {
  const std::array frames = {record::Frame::kernel(kMark)};
  cache.put(pin, kPc, {Address(kMark), kMark, kMark, kMark}, frames);
}

void find() {
  hotspot::CallSite call{};
  std::array<record::Frame, capture::CallCache::kMostFrames> frames{};
  if (cache.find(pin, kPc, call, frames.data()) == 0) return;
  const int mark = call.compile_id;
  require(mark != 0 && call.block == Address(mark) && call.block_length == mark && call.frame_bytes == mark &&
              frames[0] == record::Frame::kernel(mark),
          "an entry was torn");
}

const bool added = add({.name = "call-cache", .threads = {put<1>, put<2>, find}, .preemptions = 1});

}  // namespace
}  // namespace belay::models::caching
