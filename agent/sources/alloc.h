#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <optional>

#include "agent/sources/host.h"
#include "agent/sources/live.h"
#include "agent/sources/tlab_hooks.h"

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
  void on_thread(JNIEnv* /*jni*/, jthread /*thread*/, bool started) const {
    if (started) exchange_interval_of_gap();
  }

  // For the worker.
  Status start(const AllocPlan& plan);
  // A few times a second.
  void tend() {
    if (live_.has_new_collection()) live_.free_collected();
  }
  void stop();
  Report report() const;

  LiveObjects& live() { return live_; }
  const LiveObjects& live() const { return live_; }
  TlabHooks& hooks() { return hooks_; }

 private:
  bool has_sampler() const { return host_.vm.java_version() >= 11; }
  uint64_t exchange_interval_of_gap() const;

  const Host& host_;
  std::optional<pthread_key_t> interval_of_gap_;
  std::atomic<uint64_t> interval_;  // The JVM's, now.
  std::atomic<bool> tracking_{false};
  LiveObjects live_;
  TlabHooks hooks_;
};

}  // namespace belay::sources
