#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>

#include "agent/sources/host.h"
#include "agent/sources/lock/holders.h"
#include "agent/sources/lock/synchronizers.h"
#include "agent/sources/lock/wait_ledger.h"
#include "agent/sources/lock/wait_watch.h"

namespace belay::sources {

struct LockPlan {
  uint64_t threshold = 0;
};

// Records each wait for a monitor or for a java.util.concurrent lock that reaches the threshold. A thread
// announces its wait and records it at the end; a WaitWatch does the rest. Tells the holders source of every
// wait.
class Locks {
 public:
  Locks(const Host& host, const Holders& holders) : host_(host), holders_(holders) {}

  // On the waiting thread.
  void on_monitor_wait(JNIEnv* jni, jobject monitor) const;
  void on_monitor_entered(JNIEnv* jni, jobject monitor) const;
  uint64_t on_parking(JNIEnv* jni, uint64_t timeout) const;
  void on_unparked(JNIEnv* jni, uint64_t parked_at) const;
  void on_thread_end(JNIEnv* jni) const;

  // For the worker. `make_room` empties the rings.
  Status start(const LockPlan& plan);
  // Capture has just begun to take samples.
  void on_admitted();
  uint64_t next_tick() const { return watch_ ? watch_->next_tick() : UINT64_MAX; }
  void tick(uint64_t now, bool at_safepoint, const std::function<void()>& make_room);
  // Before a profile is read, a period ends or the session stops.
  void flush(const std::function<void()>& make_room);
  // Before capture moves to a new generation, and after.
  void commit_kept_stacks(const std::function<void()>& make_room);
  void forget_stacks();
  void stop();
  Report report() const { return report_; }

 private:
  // A wait that has just ended.
  struct Ended {
    uint64_t began;
    uint64_t counted;  // Up to here already.
    uint64_t now;
  };

  // What the calling thread is parked on.
  struct Park {
    LocalRef thread;
    LocalRef blocker;
  };

  Address java_thread_of(JNIEnv* jni) const { return Address::of(jni) - host_.vm.layout().thread.jni; }
  bool is_virtual_thread(JNIEnv* jni) const;  // True if in doubt.
  Park park_of(JNIEnv* jni) const;
  uint32_t queue_node(JNIEnv* jni, const Park& park) const;
  uint64_t tell_holders(JNIEnv* jni, Park& park, uint64_t began) const;
  Ended end_wait(WaitLedger::Entry* entry, uint64_t key, uint64_t started_at) const;
  bool record(JNIEnv* jni, record::Event event, jobject lock, const Ended& wait) const;
  const char* hook_park();

  const Host& host_;
  const Holders& holders_;
  std::atomic<uint64_t> started_at_{0};  // Zero unless samples are admitted.
  std::atomic<uint64_t> threshold_{0};
  // Made at the first start and never freed: a wait can end at any time.
  std::atomic<WaitLedger*> ledger_{nullptr};
  std::atomic<const Synchronizers*> synchronizers_{nullptr};

  std::optional<WaitWatch> watch_;
  Report report_;
};

}  // namespace belay::sources
