// The part of JDK 8's allocation source that runs inside the JVM, on the allocating thread.

#include "agent/resident/clock.h"
#include "agent/sources/tasks.h"
#include "agent/sources/tlab_hooks.h"
#include "safety/hash.h"

namespace belay::sources {

void TlabHooks::on_call(const void* function, const uint64_t* arguments) {
  if (!running_.load()) return;
  const bool refilled = function == in_new_buffer_.function.load();
  if (!refilled && function != outside_buffer_.function.load()) return;
  const int sizes = (refilled ? in_new_buffer_ : outside_buffer_).first_size_argument.load();
  const uint64_t size = arguments[refilled ? sizes + 1 : sizes];
  const uint64_t time = resident::now();
  const uint64_t interval = interval_.load();

  uint64_t weight = bytes_stood_for(size, refilled ? arguments[sizes] : 0);
  if (weight < interval) {
    if (hash_word(time, weight) % interval >= weight) return;
    weight = interval;
  }
  host_.record_in_callback({.event = record::Event::kAlloc,
                            .time = time,
                            .weight = weight,
                            .detail = size,
                            .klass = Address(arguments[0])});
}

// The first object that overflows a buffer is a fair sample, by size, of the bytes in it. The one that causes
// the refill is not: large objects go outside and leave the refill to a small one. So each overflow claims
// what is left of the buffer's bytes, as far as an object of its size could have been among them.
uint64_t TlabHooks::bytes_stood_for(uint64_t size, uint64_t new_buffer_size) {
  const pid_t thread = current_task();
  Buffer& buffer = buffers_[thread % buffers_.size()];
  const uint64_t room = new_buffer_size > size ? new_buffer_size - size : 0;
  const bool known = buffer.thread.load(std::memory_order_relaxed) == thread;
  const uint64_t unclaimed = known ? buffer.unclaimed.load(std::memory_order_relaxed) : room;
  if (new_buffer_size != 0) {
    buffer.thread.store(thread, std::memory_order_relaxed);
    buffer.unclaimed.store(room, std::memory_order_relaxed);
    return size + unclaimed;
  }
  if (unclaimed <= size) return size;
  buffer.unclaimed.store(size, std::memory_order_relaxed);
  return unclaimed;
}

}  // namespace belay::sources
