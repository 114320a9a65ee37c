#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "agent/capture/call_cache.h"
#include "agent/capture/method_cache.h"
#include "agent/record/frame.h"
#include "agent/record/store.h"
#include "agent/schema/sampling_settings.h"
#include "safety/breaker.h"
#include "safety/dictionary.h"
#include "safety/epoch.h"
#include "safety/mapping.h"

namespace belay::capture {

inline constexpr size_t kMostSchedulingFrames = 2;

struct Settings {
  uint32_t max_depth = 2048;   // A deeper stack keeps this many frames from its leaf, then Break::kTruncated.
  bool native_frames = true;   // When off, only a stack with no Java frame keeps its native ones.
  bool virtual_names = false;  // A virtual thread's whole stack has a frame for its name as its root.
  bool cpu_frames = false;     // A sample of a running thread has a root frame for its CPU.
  bool policy_frames = false;  // A stack has one for its thread's scheduling policy.
  Features features;
  bool store_in_file = false;
};

// All that capture writes to between two restarts or rotations. Making one touches no page.
class Generation {
 public:
  static constexpr uint32_t kRingBytes = 256 * 1024;

  // A record may take a quarter of a ring. A greater max_depth is lowered to this.
  static constexpr uint32_t most_depth(uint32_t ring_bytes) {
    const size_t frames = ((ring_bytes / 4) - sizeof(record::SampleRecord)) / sizeof(record::Frame);
    return static_cast<uint32_t>(std::min<size_t>(frames, UINT16_MAX) - 1 - kMostSchedulingFrames);
  }

  // The store takes shape.bytes() of `memory` from `store_offset`, a multiple of 64. `cache` is private
  // memory, of 8 KB to 1 GB.
  Generation(Mapping memory, size_t store_offset, const record::StoreShape& shape, Mapping cache,
             Settings settings)
      : memory_(std::move(memory)),
        cache_memory_(std::move(cache)),
        store_(shape, memory_.bytes().subspan(store_offset, shape.bytes())),
        calls_(cache_memory_.bytes().first(call_bytes())),
        methods_(cache_memory_.bytes().subspan(call_bytes(), method_bytes())),
        cache_(cache_memory_.bytes().subspan(call_bytes() + method_bytes())),
        settings_(settings),
        breaker_({Address::of(memory_.bytes().data()), Address::of(std::to_address(memory_.bytes().end()))}) {
    settings_.max_depth = std::clamp(settings.max_depth, 1U, most_depth(shape.ring_bytes));
  }

  std::span<std::byte> memory() const { return memory_.bytes(); }
  // It may lie in a file that others can cut short, so touch it only in work that breaker() contains.
  const record::Store& store() const { return store_; }
  const CallCache& calls() const { return calls_; }
  const MethodCache& methods() const { return methods_; }
  // Inline chains and native unwinding rules. A full one costs only speed; 8 MB hold 60,000 call sites.
  const Dictionary& cache() const { return cache_; }
  const Settings& settings() const { return settings_; }
  // Samples count as attempted before anything can go wrong with them. The store has a copy, for recovery.
  record::Counters& counters() { return counters_; }
  Breaker& breaker() { return breaker_; }
  const Breaker& breaker() const { return breaker_; }

  // From 0 to 100. Once the names are full, a stack that needs a new one ends in Break::kNamesFull.
  size_t names_percent_full(const Pin& pin) const { return store_.dictionary().percent_full(pin); }

  // It tells generations apart, whose addresses recur. Set before the generation is published.
  uint64_t serial() const { return serial_; }
  void set_serial(uint64_t serial) { serial_ = serial; }

 private:
  uint64_t serial_ = 0;
  size_t call_bytes() const { return std::bit_floor(cache_memory_.bytes().size() / 4); }
  size_t method_bytes() const { return call_bytes() / 4; }

  Mapping memory_;
  Mapping cache_memory_;
  record::Store store_;
  CallCache calls_;
  MethodCache methods_;
  Dictionary cache_;
  Settings settings_;
  Breaker breaker_;
  alignas(64) record::Counters counters_{};
};

}  // namespace belay::capture
