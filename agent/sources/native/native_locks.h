#pragma once

#include "agent/resident/clock.h"
#include "agent/sources/native/hooked_source.h"

namespace belay::sources {

// Records waits for pthread's mutexes and read-write locks, as they end.
class NativeLocks final : public HookedSource {
 public:
  explicit NativeLocks(const Host& host) : HookedSource(host, {Metric::kNativeLock}) {}

 private:
  void configure(const SamplingSettings* before, const SamplingSettings& after) override {
    if (before == nullptr) started_at_.store(resident::now());
    threshold_.store(after.interval_of(Metric::kNativeLock));
  }
  const char* watch(bool on) override { return host_.resident.watch_native_locks(on ? &watch_ : nullptr); }

  static void on_waited(void* context, const resident::NativeCall* call, uint64_t began);

  const resident::NativeLockWatch watch_{this, on_waited};
  std::atomic<uint64_t> started_at_{0};
  std::atomic<uint64_t> threshold_{0};
};

}  // namespace belay::sources
