#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "agent/sources/holders.h"
#include "agent/sources/host.h"

namespace belay::sources {

struct LockPlan {
  uint64_t threshold = 0;
};

// Records each wait for a monitor, and each park on a java.util.concurrent lock, that reaches the threshold.
// Tells the holders source of every wait.
class Locks {
 public:
  Locks(const Host& host, const Holders& holders) : host_(host), holders_(holders) {}

  // On the waiting thread.
  void on_monitor_wait(JNIEnv* jni, jobject monitor) const;
  void on_monitor_entered(JNIEnv* jni, jobject monitor) const;
  uint64_t on_parking(JNIEnv* jni) const;
  void on_unparked(JNIEnv* jni, uint64_t parked_at) const;

  // For the worker.
  Status start(const LockPlan& plan);
  // Capture has just begun to take samples.
  void on_admitted() {}
  // A few times a second.
  void tend(uint64_t /*now*/) {}
  // Before a profile is read, a period ends or the session stops. `make_room` empties the rings.
  void flush(const std::function<void()>& /*make_room*/) {}
  void stop();
  Report report() const { return report_; }

 private:
  std::optional<capture::Sample> finish_wait(record::Event event, uint64_t began) const;
  jobject park_blocker(JNIEnv* jni) const;
  const char* hook_park();

  const Host& host_;
  const Holders& holders_;
  std::atomic<uint64_t> started_at_{0};  // Zero when stopped.
  std::atomic<uint64_t> threshold_{0};
  std::atomic<jfieldID> park_blocker_{nullptr};
  Report report_;
};

}  // namespace belay::sources
