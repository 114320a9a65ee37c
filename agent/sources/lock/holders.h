#pragma once

#include <array>
#include <atomic>
#include <csignal>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/sources/cpu_timer.h"
#include "agent/sources/lock/synchronizers.h"
#include "agent/sources/lock/thread_objects.h"
#include "agent/sources/lock/waiters.h"
#include "agent/sources/pacer.h"
#include "agent/sources/source.h"
#include "agent/sources/still_reader.h"

namespace belay::sources {

// At each tick, charges one interval for each waiting thread to the holder of its lock. The worker reads the
// stack of a holder that stands still. One that is moving takes its own sample, when a timer on its CPU clock
// next finds it holding that lock with somebody waiting.
class Holders final : public Source {
 public:
  static constexpr uint64_t kInterval = 5'000'000;

  explicit Holders(const Host& host) : Source(host, {Metric::kHolders}) {}

  // On the waiting thread, or on the worker for a wait that only it can see. on_wait returns the time to give
  // to on_wait_over.
  bool running() const { return running_.load(); }
  uint64_t on_wait(uint64_t began, const Wait& wait) const;
  void on_wait_over(uint64_t began) const;

  // Signal-safe.
  bool owns(const Pin& /*pin*/, const siginfo_t& info) const { return is_timer_of(requests_, info); }
  void on_signal(const Pin& pin, const siginfo_t& info, const ucontext_t& context);

  // Before the lock source starts: waits that ended while it was off are still listed.
  void forget_waits();
  Status start(const SamplingSettings& settings) override;
  void stop() override;
  Report describe(Metric metric) const override;
  bool goes_on(const SamplingSettings& /*before*/, const SamplingSettings& /*after*/) override {
    return true;
  }
  uint64_t next_tick() const override { return next_tick_; }
  void tick(uint64_t now) override;
  int signal() const override { return signal_; }

 private:
  // Samples that a moving holder has yet to take.
  struct Request {
    std::atomic<pid_t> thread{0};
    std::atomic<Address> lock;
    std::atomic<Address> owner_field;  // With the next, the OwnerField of an opaque lock.
    std::atomic<uint64_t> owner_bits{0};
    // The samples are the low half. The high half counts the request's uses, so that a handler which was held
    // up cannot take those of a later one.
    std::atomic<uint64_t> owed{0};
  };
  static constexpr uint64_t kSampleBits = UINT32_MAX;

  struct Asked {
    Request* request;
    CpuTimer timer;
    std::string class_name;
    uint64_t since;  // When it last owed nothing.
  };
  using AskedKey = std::pair<pid_t, Address>;  // The holder, and its lock's identity.

  struct Queue {
    Wait wait;  // Any one of them.
    uint32_t length = 0;
  };

  struct Holding {
    hotspot::LockOwner owner;
    hotspot::OwnerField field;  // Of an opaque lock.
  };

  static capture::Sample sample_of(std::string_view class_name, uint32_t count);
  void answer(Request& request, pid_t thread, Address self, const ucontext_t& context) const;

  std::vector<Queue> find_queues() const;
  Holding holding_of(const Wait& wait);
  void charge(const hotspot::JavaThread& holder, const Wait& wait, hotspot::OwnerField field, uint32_t count,
              uint64_t now);
  void charge_nobody(record::NoStack reason, std::string_view class_name, uint32_t count) const;
  void ask(pid_t thread, const Wait& wait, hotspot::OwnerField field, uint32_t count, uint64_t now);
  void release(const Asked& asked) const;
  void release_settled(uint64_t now);

  std::atomic<bool> running_{false};
  // Made at the first start and never freed: a wait can end at any time.
  std::atomic<Waiters*> waiters_{nullptr};
  std::array<Request, 256> requests_;
  Pacer pacer_;

  int signal_ = 0;
  uint64_t next_tick_ = 0;
  std::map<AskedKey, Asked> asked_;
  std::unique_ptr<Synchronizers> synchronizers_;  // This and the next only where locks are opaque.
  ThreadObjects thread_objects_{host_};
  StillReader reader_{host_};
};

}  // namespace belay::sources
