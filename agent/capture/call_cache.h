#pragma once

// The frames of recently met calls in compiled code, by return address. It is the whole cost of a warm
// compiled frame, so an entry is one cache line unless much was inlined. Lock-free and signal-safe.

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "agent/capture/recent_table.h"
#include "agent/hotspot/walk/frame.h"
#include "agent/record/frame.h"
#include "safety/epoch.h"

namespace belay::capture {

class CallCache {
 public:
  static constexpr size_t kMostFrames = 12;

  explicit CallCache(std::span<std::byte> region) : table_(region) {}

  // Writes the call's frames to `room`, which takes kMostFrames, and returns their count. Zero if it is
  // absent.
  [[gnu::always_inline]] size_t find(const Pin& /*pin*/, Address pc, hotspot::CallSite& call,
                                     record::Frame* room) const {
    size_t count = 0;
    const bool found = table_.find(pc.value(), [&](const Call& kept) __attribute__((always_inline)) {
      call = {.block = Address(kept.block.load(std::memory_order_relaxed)),
              .block_length = kept.block_length.load(std::memory_order_relaxed),
              .compile_id = kept.compile_id.load(std::memory_order_relaxed),
              .frame_bytes = kept.frame_bytes.load(std::memory_order_relaxed)};
      count = kept.count.load(std::memory_order_relaxed);
      for (size_t i = 0; i < count; ++i)
        room[i] = std::bit_cast<record::Frame>(kept.frames[i].load(std::memory_order_relaxed));
    });
    return found ? count : 0;
  }

  // Does nothing if the call does not fit.
  void put(const Pin& /*pin*/, Address pc, const hotspot::CallSite& call,
           std::span<const record::Frame> frames) const {
    if (frames.size() > kMostFrames || call.frame_bytes > UINT16_MAX) return;
    table_.put(pc.value(), [&](Call& kept) {
      kept.block.store(call.block.value(), std::memory_order_relaxed);
      kept.block_length.store(call.block_length, std::memory_order_relaxed);
      kept.compile_id.store(call.compile_id, std::memory_order_relaxed);
      kept.frame_bytes.store(static_cast<uint16_t>(call.frame_bytes), std::memory_order_relaxed);
      kept.count.store(static_cast<uint16_t>(frames.size()), std::memory_order_relaxed);
      for (size_t i = 0; i < frames.size(); ++i)
        kept.frames[i].store(frames[i].bits(), std::memory_order_relaxed);
    });
  }

 private:
  struct Call {
    std::atomic<uint64_t> key;
    std::atomic<uint32_t> version;
    std::atomic<uint16_t> frame_bytes;
    std::atomic<uint16_t> count;
    std::atomic<uint64_t> block;
    std::atomic<int32_t> block_length;
    std::atomic<int32_t> compile_id;
    std::array<std::atomic<uint64_t>, kMostFrames> frames;
  };

  RecentTable<Call> table_;
};

}  // namespace belay::capture
