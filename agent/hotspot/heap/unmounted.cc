#include "agent/hotspot/heap/unmounted.h"

#include "agent/hotspot/virtual_thread.h"
#include "safety/hash.h"

namespace belay::hotspot {
namespace {

Address youngest_chunk(Reader<SafeAccess>& read, const Layout& layout, Address thread) {
  const Layout::Continuations& fields = layout.continuations;
  if (!thread || read_reference(read, layout, thread, fields.carrier)) return {};
  order_reads();  // Its frames were frozen before it gave up its carrier.
  return read_reference(read, layout, read_reference(read, layout, thread, fields.own_continuation),
                        fields.tail);
}

}  // namespace

// A thread that runs thaws its frames from the youngest on, so older chunks can only shrink.
uint64_t hash_frozen_frames(const Layout& layout, Address thread) {
  constexpr int64_t kMostBytes = 16 << 10;
  constexpr int kMostChunks = 16;
  Reader<SafeAccess> read;
  Address chunk = youngest_chunk(read, layout, thread);
  const AddressRange frames = chunk ? frames_of_chunk(read, layout, chunk) : AddressRange();
  if (frames.size() <= 0) return 0;
  // Two chains, since one would wait for each of its multiplications.
  uint64_t even = 1;
  uint64_t odd = 2;
  const Address end = frames.begin + std::min(frames.size(), kMostBytes) - kWordSize;
  for (Address at = frames.begin.word(-1); at < end && !read.failed(); at = at.word(2)) {
    even = hash_word(even, read.u64(at));
    odd = hash_word(odd, read.u64(at.word(1)));
  }
  for (int count = 0; chunk && count < kMostChunks; ++count) {
    even = hash_word(even, frames_of_chunk(read, layout, chunk).size());
    chunk = read_reference(read, layout, chunk, layout.continuations.chunk_parent);
  }
  return read.failed() ? 0 : hash_word(hash_word(0, even), odd);
}

// No row describes an ObjectWaiter. Its handle to the thread confirms this layout, and that it is still
// there.
Address monitor_awaited_by(const Layout& layout, Address thread) {
  constexpr int kThreadWord = 3;
  constexpr int kMonitorWord = 4;
  Reader<SafeAccess> read;
  const int field = layout.continuations.object_waiter;
  const Address waiter = field != kAbsent ? read.word(thread + field) : Address();
  if (!waiter) return {};
  const Address monitor = read.word(waiter.word(kMonitorWord));
  return read_handle(read, layout, read.word(waiter.word(kThreadWord))) == thread ? monitor : Address();
}

// Its lock stack is at the start of the chunk, in words. A collection leaves references there as they are in
// the heap; until then they are as in a thread.
bool has_locked_lightly(const Layout& layout, Address thread, Address object) {
  const Layout::Continuations& fields = layout.continuations;
  Reader<SafeAccess> read;
  const Address chunk = fields.chunk_locks != kAbsent ? youngest_chunk(read, layout, thread) : Address();
  const int count = chunk && object ? read.u8(chunk + fields.chunk_locks) : 0;
  for (int slot = fields.chunk_stack; slot < fields.chunk_stack + (count * kWordSize); slot += kWordSize) {
    if (read.word(chunk + slot) == object || read_reference(read, layout, chunk, slot) == object) return true;
  }
  return false;
}

}  // namespace belay::hotspot
