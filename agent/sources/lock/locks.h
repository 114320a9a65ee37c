#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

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
  Locks(const Host& host, Holders& holders, const Safepoints& safepoints)
      : Source(host, {Metric::kLock}, Metric::kHolders), holders_(holders), safepoints_(safepoints) {}

  // On the waiting thread.
  void on_monitor_wait(JNIEnv* jni, jobject monitor) const;
  void on_monitor_entered(JNIEnv* jni, jobject monitor) const;
  uint64_t on_parking(JNIEnv* jni, uint64_t timeout) const;
  void on_unparked(JNIEnv* jni, uint64_t parked_at) const;

  Status start(const SamplingSettings& settings) override;
  Status begin() override;
  void stop() override;
  Report describe(Metric /*metric*/) const override { return report_; }
  bool goes_on(const SamplingSettings& before, const SamplingSettings& after) override;
  uint64_t next_tick() const override { return watch_->next_tick(); }
  void tick(uint64_t now) override { watch_->tick(now, safepoints_.in_progress()); }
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
  void set_threshold(const SamplingSettings& settings);

  Holders& holders_;
  const Safepoints& safepoints_;
  std::atomic<uint64_t> started_at_{0};  // Zero unless samples are admitted.
  std::atomic<uint64_t> threshold_{0};
  // Made at the first start and never freed: a wait can end at any time.
  std::atomic<WaitLedger*> ledger_{nullptr};
  std::atomic<const Synchronizers*> synchronizers_{nullptr};

  std::optional<WaitWatch> watch_;  // From begin to stop.
  Report report_;
};

}  // namespace belay::sources
