#include "agent/sources/alloc/tlab.h"

#include <set>

namespace belay::sources {
namespace {

// No row names the sampler's gap. From JDK 11 to 27 it follows the count of bytes, which follows the buffer.
// Every thread draws it at random when it is born, so it is neither a pointer nor a small count, unless
// another build has set it to one.
bool holds_sampler_gaps(const hotspot::Vm& vm, int offset) {
  constexpr uint64_t kAboveAnyGap = uint64_t{1} << 36;
  constexpr uint64_t kAboveSmallCounts = 1024;
  if (vm.java_version() < 11 || vm.java_version() > 27) return false;
  std::set<uint64_t> drawn;
  for (const hotspot::JavaThread& thread : vm.java_threads()) {
    const uint64_t gap = hotspot::Reader<SafeAccess>().u64(thread.address + offset);
    if (!vm.java_thread_at(thread.address)) continue;
    if (gap >= kAboveAnyGap) return false;
    if (gap > kAboveSmallCounts || gap == 1) drawn.insert(gap);
  }
  return drawn.size() > 1;
}

}  // namespace

bool collects_concurrently(const hotspot::Vm& vm) {
  return vm.flag<bool>("UseZGC") == true || vm.flag<bool>("UseShenandoahGC") == true;
}

Result<Tlabs> Tlabs::find(const hotspot::Vm& vm) {
  const hotspot::Tables& tables = vm.tables();
  const auto buffer = tables.offset({"Thread::_tlab"});
  const auto allocated = tables.offset({"Thread::_allocated_bytes"});
  const auto start = tables.offset({"ThreadLocalAllocBuffer::_start"});
  const auto top = tables.offset({"ThreadLocalAllocBuffer::_top"});
  const auto end = tables.offset({"ThreadLocalAllocBuffer::_end"});
  const auto desired = tables.offset({"ThreadLocalAllocBuffer::_desired_size"});
  const auto refills =
      tables.offset({"ThreadLocalAllocBuffer::_num_refills", "ThreadLocalAllocBuffer::_number_of_refills"});
  if (!buffer || !allocated || !start || !top || !end || !desired || !refills) {
    return Error{"Allocations cannot be sampled: this JVM does not describe its threads' allocation buffers"};
  }
  Tlabs tlabs;
  tlabs.allocated_ = *allocated;
  tlabs.start_ = *buffer + *start;
  tlabs.top_ = *buffer + *top;
  tlabs.end_ = *buffer + *end;
  tlabs.desired_words_ = *buffer + *desired;
  tlabs.refills_ = *buffer + *refills;
  tlabs.array_length_ = vm.flag<bool>("UseCompressedClassPointers") == true ? 12 : 16;
  tlabs.given_up_concurrently_ = collects_concurrently(vm);
  const int gap = *allocated + kWordSize;
  if (tables.size({"ThreadLocalAllocBuffer"}) == *allocated - *buffer && holds_sampler_gaps(vm, gap))
    tlabs.gap_ = gap;
  return tlabs;
}

// Before a walk of the heap the JVM covers the rest of each buffer with an array of ints. That is the first
// half of what it does to give one up, and this is the second.
void Tlabs::give_up_if_filled(Address thread) const {
  constexpr uint64_t kMostReserved = 4096;
  const std::optional<Tlab> tlab = read(thread);
  if (!tlab || !tlab->exists || given_up_concurrently_) return;  // Shenandoah fills nothing.
  const Address filler(load(thread + top_));
  const auto ints = hotspot::Reader<SafeAccess>().get<uint32_t>(filler + array_length_);
  const uint64_t covered = array_length_ + ((uint64_t{ints} + 1) * sizeof(int32_t));
  if (covered <= tlab->free || covered > tlab->free + kMostReserved) return;
  store(thread + allocated_, tlab->allocated);
  for (const int field : {start_, top_, end_}) store(thread + field, 0);
}

}  // namespace belay::sources
