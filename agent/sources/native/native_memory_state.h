#pragma once

#include "agent/sources/native/byte_sampler.h"
#include "agent/sources/native/native_memory.h"
#include "agent/sources/native/unfreed_blocks.h"
#include "agent/sources/native/unfreed_mappings.h"

namespace belay::sources {

struct NativeMemory::State {
  // In a sample's live_slot.
  static constexpr size_t kFirstBlock = 1;
  static constexpr size_t kFirstMapping = kFirstBlock + UnfreedBlocks::kSlots;
  static constexpr size_t kNoSlot = kFirstMapping + UnfreedMappings::kSlots;
  static_assert(kNoSlot <= UINT16_MAX);

  // Signal-safe. Zero if it is not followed.
  uint16_t follow(const resident::NativeMemoryWatch::Allocation& allocation, uint64_t time) {
    if (!follows.load()) return 0;
    const size_t slot = allocation.is_mapping
                            ? kFirstMapping + mappings.add(allocation.address, allocation.size, time)
                            : kFirstBlock + blocks.add(allocation.address, time);
    if (slot != (allocation.is_mapping ? kNoSlot : kFirstMapping)) return static_cast<uint16_t>(slot);
    overflowed.store(true);
    return 0;
  }

  resident::NativeMemoryWatch watch{};
  ByteSampler sampler;
  UnfreedBlocks blocks{watch.filter};
  UnfreedMappings mappings;
  std::atomic<bool> follows{false};
  std::atomic<bool> overflowed{false};
  std::atomic<bool> limited{false};
};

}  // namespace belay::sources
