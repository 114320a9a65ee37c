#pragma once

// The frames of recently met calls in compiled code, by return address. It is the whole cost of a warm
// compiled frame, so an entry is one cache line unless much was inlined. A newer call takes an older one's
// place, and the cache never fills. Lock-free and signal-safe.

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "agent/hotspot/walk/frame.h"
#include "agent/record/frame.h"
#include "safety/epoch.h"

namespace belay::capture {

class CallCache {
 public:
  static constexpr size_t kMostFrames = 12;

  // The region is zeroed, and aligned to a cache line. Its size is a power of two, and at least 256.
  explicit CallCache(std::span<std::byte> region)
      : entries_(reinterpret_cast<Entry*>(region.data())),
        shift_(64 - std::countr_zero(region.size() / sizeof(Entry))) {}

  // Writes the call's frames to `room`, which takes kMostFrames, and returns their count. Zero if it is
  // absent.
  [[gnu::always_inline]] size_t find(const Pin& /*pin*/, Address pc, hotspot::CallSite& call,
                                     record::Frame* room) const {
    const Entry& entry = entry_for(pc);
    const uint32_t version = entry.version.load(std::memory_order_acquire);
    if (entry.pc.load(std::memory_order_relaxed) != pc.value() || version % 2 != 0) return 0;
    call = {.block = Address(entry.block.load(std::memory_order_relaxed)),
            .block_length = entry.block_length.load(std::memory_order_relaxed),
            .compile_id = entry.compile_id.load(std::memory_order_relaxed),
            .frame_bytes = entry.frame_bytes.load(std::memory_order_relaxed)};
    const size_t count = entry.count.load(std::memory_order_relaxed);
    for (size_t i = 0; i < count; ++i) {
      room[i] = std::bit_cast<record::Frame>(entry.frames[i].load(std::memory_order_relaxed));
    }
    std::atomic_thread_fence(std::memory_order_acquire);  // Pairs with the fence in put.
    return entry.version.load(std::memory_order_relaxed) == version ? count : 0;
  }

  // Does nothing if the call does not fit, or its entry is being written.
  void put(const Pin& /*pin*/, Address pc, const hotspot::CallSite& call,
           std::span<const record::Frame> frames) const {
    Entry& entry = entry_for(pc);
    uint32_t version = entry.version.load(std::memory_order_relaxed);
    if (frames.size() > kMostFrames || call.frame_bytes > UINT16_MAX || version % 2 != 0 ||
        !entry.version.compare_exchange_strong(version, version + 1, std::memory_order_acquire)) {
      return;
    }
    std::atomic_thread_fence(std::memory_order_release);
    entry.pc.store(pc.value(), std::memory_order_relaxed);
    entry.block.store(call.block.value(), std::memory_order_relaxed);
    entry.block_length.store(call.block_length, std::memory_order_relaxed);
    entry.compile_id.store(call.compile_id, std::memory_order_relaxed);
    entry.frame_bytes.store(static_cast<uint16_t>(call.frame_bytes), std::memory_order_relaxed);
    entry.count.store(static_cast<uint16_t>(frames.size()), std::memory_order_relaxed);
    for (size_t i = 0; i < frames.size(); ++i)
      entry.frames[i].store(frames[i].bits(), std::memory_order_relaxed);
    entry.version.store(version + 2, std::memory_order_release);  // Acquired in find.
  }

 private:
  struct Entry {
    std::atomic<uint32_t> version;  // Odd while the entry is written.
    std::atomic<uint16_t> frame_bytes;
    std::atomic<uint16_t> count;
    std::atomic<uint64_t> pc;
    std::atomic<uint64_t> block;
    std::atomic<int32_t> block_length;
    std::atomic<int32_t> compile_id;
    std::array<std::atomic<uint64_t>, kMostFrames> frames;
  };
  static_assert(sizeof(Entry) == 128);

  Entry& entry_for(Address pc) const { return entries_[(pc.value() * 0x9e3779b97f4a7c15) >> shift_]; }

  Entry* entries_;
  int shift_;
};

}  // namespace belay::capture
