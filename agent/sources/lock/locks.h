#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <optional>

#include "agent/sources/lock/early_walks.h"
#include "agent/sources/lock/holders.h"
#include "agent/sources/lock/synchronizers.h"
#include "agent/sources/lock/wait_ledger.h"
#include "agent/sources/lock/wait_watch.h"
#include "agent/sources/safepoints.h"
#include "agent/sources/source.h"

namespace belay::sources {

// Records each wait for a monitor or for a java.util.concurrent lock that reaches the threshold. A thread
// announces its wait and records it at the end; a WaitWatch does the rest. Tells the holders source of every
// wait.
class Locks final : public Source {
 public:
  Locks(const Host& host, Holders& holders, VirtualThreads& virtual_threads, const Safepoints& safepoints)
      : Source(host, {Metric::kLock}, {Metric::kHolders}),
        holders_(holders),
        virtual_threads_(virtual_threads),
        safepoints_(safepoints) {}

  // On the waiting thread.
  void on_monitor_wait(JNIEnv* jni, jobject monitor) const;
  void on_monitor_entered(JNIEnv* jni, jobject monitor) const;
  uint64_t on_parking(JNIEnv* jni, uint64_t timeout) const;
  void on_unparked(JNIEnv* jni, uint64_t parked_at) const;

  // For the worker, while this source runs. Each may be null.
  const Synchronizers* synchronizers() const { return synchronizers_.load(); }
  WaitLedger::Entry* announced_by_virtual(uint64_t id) const {
    return virtual_ledger_.load() != nullptr ? virtual_ledger_.load()->find(Address(id)) : nullptr;
  }

  Status start(const SamplingSettings& settings) override;
  Status begin() override;
  void stop() override;
  Report describe(Metric /*metric*/) const override { return report_; }
  bool goes_on(const SamplingSettings& before, const SamplingSettings& after) override;
  uint64_t next_tick() const override { return watch_->next_tick(); }
  void tick(uint64_t now) override {
    watch_->tick(now, !host_.resident.faults_guarded() || safepoints_.pauses_calls());
  }
  void settle(bool /*last*/) override { watch_->flush(); }
  void commit_kept_stacks() override {
    watch_->commit_followed();
    watch_->cut_long_waits();
  }
  void forget_stacks() override { watch_->forget_stacks(); }
  void on_java_thread(JNIEnv* jni, bool started) override;

 private:
  // A wait that has just ended.
  struct Ended {
    uint64_t began;
    uint64_t counted;  // Up to here already.
    uint64_t now;
  };

  // What the calling thread is parked on. The JVM frees both references as Unsafe.park returns.
  struct Park {
    jobject thread = nullptr;
    jobject blocker = nullptr;
  };

  Address java_thread_of(JNIEnv* jni) const { return Address::of(jni) - host_.vm.layout().thread.jni; }
  uint64_t movable_thread_on(Address self) const;
  Wait wait_for(JNIEnv* jni, hotspot::Lock lock, jobject object) const;
  void on_movable_wait(JNIEnv* jni, jobject monitor, uint64_t id) const;
  void on_movable_entered(JNIEnv* jni, jobject monitor, uint64_t id) const;
  Park park_of(JNIEnv* jni) const;
  uint32_t queue_node(JNIEnv* jni, const Park& park) const;
  uint64_t tell_holders(JNIEnv* jni, const Park& park, uint64_t began) const;
  Ended end_wait(WaitLedger::Entry* entry, uint64_t key, uint64_t started_at) const;
  std::optional<capture::Sample> sample_of(record::Event event,
                                           const Ended& wait) const;  // Empty if too short.
  bool record(JNIEnv* jni, record::Event event, jobject lock, const Ended& wait) const;
  const char* hook_park();
  void set_threshold(const SamplingSettings& settings);

  Holders& holders_;
  VirtualThreads& virtual_threads_;
  const Safepoints& safepoints_;
  std::atomic<uint64_t> started_at_{0};  // Zero unless samples are admitted.
  std::atomic<uint64_t> threshold_{0};
  // Made at the first start and never freed: a wait can end at any time.
  std::atomic<WaitLedger*> ledger_{nullptr};
  std::atomic<WaitLedger*> virtual_ledger_{nullptr};  // Only from JDK 24.
  pthread_key_t wait_key_ = 0;                        // Keeps the key of a thread's wait for a monitor.
  // Publishes that. An event that an earlier build asked for can arrive before the first start.
  std::atomic<bool> has_wait_key_{false};
  std::atomic<EarlyWalks*> early_walks_{nullptr};
  std::atomic<const Synchronizers*> synchronizers_{nullptr};

  std::optional<WaitWatch> watch_;  // From begin to stop.
  Report report_;
};

}  // namespace belay::sources
