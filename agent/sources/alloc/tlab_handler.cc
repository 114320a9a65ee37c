// The part of JDK 8's allocation source that runs inside the JVM, on the allocating thread.

#include "agent/resident/clock.h"
#include "agent/sources/alloc/tlab_hooks.h"
#include "safety/hash.h"

namespace belay::sources {
namespace {

// The first object that overflows a buffer is a fair sample, by size, of the bytes in it. The one that causes
// the refill is not: large objects go outside and leave the refill to a small one. So each overflow claims
// what is left of the buffer's bytes, as far as an object of its size could have been among them.
//
// The first object after a collection has taken the buffer away is no sample of anything but itself. Nor
// is one that comes after others have overflowed unseen, as the interpreter's do straight into eden.
uint64_t claim_buffer(Meter& meter, uint64_t start, uint64_t size, uint64_t free, uint64_t new_buffer) {
  constexpr uint64_t kMostReserved = 1024;  // At a buffer's end.
  const uint64_t end = start + size;
  const uint64_t buffer_end = meter.buffer_end.exchange(std::max(start + new_buffer, end + free));
  const bool overflowed = end + kMostReserved > buffer_end && start <= buffer_end + kMostReserved;
  Frontier old = meter.frontier.load();
  if (old.position >= end || !meter.frontier.compare_exchange_strong(old, {.position = end}))
    return 0;  // The audit has counted this object as missed.
  const uint64_t unclaimed = meter.owed.exchange(0) + excess(start, old.position);
  const uint64_t claimed = overflowed ? excess(unclaimed, excess(size, free)) : 0;
  (overflowed ? meter.owed : meter.missed) += unclaimed - claimed;
  return size + claimed;
}

}  // namespace

void TlabHooks::on_call(const void* function, const uint64_t* arguments) {
  Meters* meters = meters_.load();
  if (meters == nullptr || !meters->open()) return;
  const bool refilled = function == in_new_buffer_.function.load();
  if (!refilled && function != outside_buffer_.function.load()) return;
  const int sizes = (refilled ? in_new_buffer_ : outside_buffer_).first_size_argument.load();
  const uint64_t size = arguments[refilled ? sizes + 1 : sizes];
  const uint64_t time = resident::now();
  const uint64_t interval = interval_.load();

  const hotspot::JavaThread thread = calling_thread(host_.vm);
  Meter* meter = meters->find(thread);
  const std::optional<Tlab> tlab = meter == nullptr ? std::nullopt : tlabs_.read(thread.address);
  // A thread that is attaching has no meter yet, and may never use the rest of its buffer.
  const hotspot::Layout& layout = host_.vm.layout();
  const bool runs_java = thread.address && hotspot::Reader<SafeAccess>().word(
                                               thread.address + layout.thread.anchor + layout.anchor.sp);
  uint64_t weight = runs_java ? arguments[sizes] : size;
  if (tlab) {
    // OpenJDK calls before it sets up a new buffer and counts the object in it, and Zulu afterwards.
    const uint64_t start = excess(tlab->allocated, refilled && !tlab->exists ? 0 : size);
    weight = refilled ? claim_buffer(*meter, start, size, 0, arguments[sizes])
                      : claim_buffer(*meter, start, size, tlab->free, 0);
    if (refilled) limit_next_buffer(thread.address, *meter, hash_word(time, size));
  }
  if (weight < interval) weight = hash_word(time, weight) % interval < weight ? interval : 0;
  if (weight == 0) return;
  host_.record_in_callback({.event = record::Event::kAlloc,
                            .time = time,
                            .weight = weight,
                            .detail = size,
                            .klass = Address(arguments[0])});
  if (meter != nullptr) meter->sampled += weight;
}

// A buffer gives one sample, and none if it is never filled, yet the JVM makes it up to a fiftieth of eden.
// Its size varies, so that it cannot keep step with a loop. The JVM works out its own anew at each
// collection.
void TlabHooks::limit_next_buffer(Address thread, Meter& meter, uint64_t random) const {
  constexpr uint64_t kSmallest = 32 << 10;
  constexpr uint64_t kLargest = 128 << 10;
  constexpr uint64_t kLargestAlignment = 256;
  auto& [jvms_size, own_size] = meter.sizes;
  const uint64_t size = tlabs_.next_size(thread);
  if (size != own_size.load()) jvms_size = static_cast<uint32_t>(std::min<uint64_t>(size, UINT32_MAX));
  const uint64_t most =
      std::min<uint64_t>(jvms_size.load(), std::clamp(interval_.load(), kSmallest, kLargest));
  if (!jvm_resizes_buffers_ || most < kSmallest) return;
  own_size = static_cast<uint32_t>((most - (random % (most / 4))) & ~(kLargestAlignment - 1));
  tlabs_.set_next_size(thread, own_size.load());
}

}  // namespace belay::sources
