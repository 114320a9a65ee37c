#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <optional>

#include "agent/sources/alloc/alloc_audit.h"
#include "agent/sources/alloc/alloc_steering.h"
#include "agent/sources/alloc/live.h"
#include "agent/sources/alloc/tlab_hooks.h"
#include "agent/sources/host.h"

namespace belay::sources {

struct AllocPlan {
  uint64_t interval = 0;  // Mean bytes between samples; zero for every object.
  bool live = false;
};

// Samples allocations, each weighted by the bytes that it stands for.
class Alloc {
 public:
  explicit Alloc(const Host& host);

  // On the allocating thread.
  void on_allocation(JNIEnv* jni, jobject object, jclass type, jlong size);
  // On a Java thread, as it starts or ends.
  void on_thread(JNIEnv* jni, jthread thread, bool started);

  // For the worker.
  Status start(const AllocPlan& plan);
  // Once samples are admitted and new threads are announced. It pauses the JVM, to meter the threads there
  // are.
  Status begin();
  // A few times a second.
  void tend() {
    if (tracking_.load()) live_.tend();
  }
  // Before the audit's last look.
  void end();
  void stop();
  Report report() const;

  // Null but between begin and stop.
  AllocAudit* audit() { return audit_ ? &*audit_ : nullptr; }
  bool take_too_many_threads() { return audit_ && meters_.load()->take_overflowed(); }
  LiveObjects& live() { return live_; }
  const LiveObjects& live() const { return live_; }
  TlabHooks& hooks() { return hooks_; }

 private:
  bool has_sampler() const { return host_.vm.java_version() >= 11; }
  uint64_t exchange_interval_of_gap() const;
  Status prepare();
  Meters* open_meters() const;
  void add_meter(Meters& meters, const hotspot::JavaThread& thread, bool in_pause) const;

  const Host& host_;
  std::optional<pthread_key_t> interval_of_gap_;
  std::atomic<uint64_t> interval_;  // The JVM's, now.
  std::atomic<bool> tracking_{false};
  const Steering::Sampler sampler_;
  Tlabs tlabs_;
  std::atomic<Meters*> meters_{nullptr};  // Made once, after tlabs_ is set, and never freed.
  std::optional<AllocAudit> audit_;
  LiveObjects live_;
  TlabHooks hooks_;
};

}  // namespace belay::sources
