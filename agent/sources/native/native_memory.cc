#include "agent/sources/native/native_memory.h"

#include "agent/sources/native/native_memory_state.h"

namespace belay::sources {

void NativeMemory::configure(const SamplingSettings* before, const SamplingSettings& after) {
  if (state_ == nullptr) {
    state_ = new State;
    state_->watch.context = this;
    state_->watch.on_allocated = on_allocated;
    state_->watch.on_freeing = on_freeing;
    state_->watch.on_unmapping = on_unmapping;
  }
  const uint64_t interval = after.interval_of(Metric::kNativeMem);
  if (before == nullptr || before->interval_of(Metric::kNativeMem) != interval) {
    state_->sampler.reset(state_->watch.countdowns, interval, resident::now());
    state_->limited.store(false);
  }
  // What was followed before a stop may have been freed since.
  if (before == nullptr || before->has(Metric::kLeak) != after.has(Metric::kLeak)) {
    state_->blocks.clear();
    state_->mappings.clear();
    state_->overflowed.store(false);
    state_->follows.store(after.has(Metric::kLeak));
  }
}

const char* NativeMemory::watch(bool on) {
  return host_.resident.watch_native_memory(on ? &state_->watch : nullptr);
}

Report NativeMemory::describe(Metric metric) const {
  Report report = HookedSource::describe(metric);
  if (state_ != nullptr && state_->limited.load()) {
    report.notes.emplace_back(
        "A thread allocated native memory so fast that it was sampled less often. Its samples weigh more, so "
        "its bytes are a rougher estimate.");
  }
  return report;
}

// Half of the blocks' slots, so that a bucket is hardly ever full.
size_t NativeMemory::slots() const { return UnfreedBlocks::kSlots / 2; }

bool NativeMemory::holds(uint16_t slot, uint64_t time) const {
  if (slot < State::kFirstBlock || slot >= State::kNoSlot) return false;
  return slot < State::kFirstMapping ? state_->blocks.holds(slot - State::kFirstBlock, time)
                                     : state_->mappings.holds(slot - State::kFirstMapping, time);
}

uint64_t NativeMemory::part_left(uint16_t slot, uint64_t weight) const {
  return slot < State::kFirstMapping ? weight
                                     : state_->mappings.part_left(slot - State::kFirstMapping, weight);
}

void NativeMemory::release(uint16_t slot, uint64_t time) {
  slot < State::kFirstMapping ? state_->blocks.release(slot - State::kFirstBlock, time)
                              : state_->mappings.release(slot - State::kFirstMapping, time);
}

std::vector<std::string> NativeMemory::notes() const {
  if (!state_->overflowed.load()) return {};
  return {
      "Unfreed native memory is undercounted: there was no room to follow some sampled blocks. Use a longer "
      "nativemem interval."};
}

}  // namespace belay::sources
