#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <optional>

#include "agent/sources/alloc/alloc_audit.h"
#include "agent/sources/alloc/alloc_pace.h"
#include "agent/sources/alloc/alloc_steering.h"
#include "agent/sources/alloc/live.h"
#include "agent/sources/alloc/tlab_hooks.h"
#include "agent/sources/source.h"

namespace belay::sources {

// Samples allocations, each weighted by the bytes that it stands for.
class Alloc final : public Source {
 public:
  explicit Alloc(const Host& host);

  // On the allocating thread.
  void on_allocation(JNIEnv* jni, jobject object, jclass type, jlong size);
  void on_collection() { live_.on_collection(); }
  TlabHooks& hooks() { return hooks_; }

  Status check(const SamplingSettings& settings) const override;
  Status start(const SamplingSettings& settings) override;
  // It pauses the JVM, to meter the threads there are.
  Status begin() override;
  void stop() override;
  bool goes_on(const SamplingSettings& before, const SamplingSettings& after) override;
  void forget() override { live_.free_all(); }
  Report describe(Metric metric) const override;
  void tend() override;
  void settle(bool last) override;
  void on_recorded(record::Event event, pid_t thread, uint64_t weight, uint64_t detail) override;
  Tracker* tracker() override { return has_sampler() ? &live_ : nullptr; }
  void on_java_thread(JNIEnv* jni, bool started) override;

 private:
  bool has_sampler() const { return host_.vm.java_version() >= 11; }
  uint64_t exchange_interval_of_gap() const;
  Status prepare();
  Meters* open_meters() const;
  void add_meter(Meters& meters, const hotspot::JavaThread& thread, bool in_pause) const;

  std::optional<pthread_key_t> interval_of_gap_;
  std::atomic<uint64_t> interval_;  // The JVM's mean gap now, in bytes; zero for every object.
  std::atomic<uint32_t> stride_{1};
  std::atomic<bool> tracking_{false};
  const Steering::Sampler sampler_;
  Tlabs tlabs_;
  std::atomic<Meters*> meters_{nullptr};  // Made once, after tlabs_ is set, and never freed.
  std::optional<AllocAudit> audit_;       // From begin to stop.
  std::optional<AllocPace> pace_;         // Likewise.
  bool has_paced_ = false;                // Since begin.
  LiveObjects live_;
  TlabHooks hooks_;
};

}  // namespace belay::sources
