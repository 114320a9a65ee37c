#pragma once

#include "agent/sources/native/hooked_source.h"

namespace belay::sources {

// Samples native allocations by their bytes, and follows the sampled ones until they are freed.
class NativeMemory final : public HookedSource, private Tracker {
 public:
  explicit NativeMemory(const Host& host) : HookedSource(host, {Metric::kNativeMem, Metric::kLeak}) {}

  Report describe(Metric metric) const override;
  Tracker* tracker() override { return state_ != nullptr ? this : nullptr; }

 private:
  struct State;

  void configure(const SamplingSettings* before, const SamplingSettings& after) override;
  const char* watch(bool on) override;

  record::Event event() const override { return record::Event::kUnfreed; }
  size_t slots() const override;
  bool holds(uint16_t slot, uint64_t time) const override;
  void refresh(bool /*jvm_exits*/) override {}
  bool survived(uint16_t slot, uint64_t time) const override { return holds(slot, time); }
  uint64_t part_left(uint16_t slot, uint64_t weight) const override;
  std::vector<std::string> notes() const override;
  void release(uint16_t slot, uint64_t time) override;

  // Signal-safe.
  static void on_allocated(void* context, const resident::NativeMemoryWatch::Allocation* allocation);
  static void on_freeing(void* context, uintptr_t address);
  static bool on_unmapping(void* context, uintptr_t address, uint64_t size);

  State* state_ = nullptr;  // Made at the first start, and never freed: a hook can be late by any time.
};

}  // namespace belay::sources
