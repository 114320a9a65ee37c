#pragma once

#include <array>
#include <atomic>
#include <csignal>
#include <map>
#include <string>
#include <vector>

#include "agent/sources/cpu_timer.h"
#include "agent/sources/lock/unmounted_holders.h"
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

  // Those who wait for one lock.
  struct Queue {
    Wait wait;                      // Any one of them.
    std::vector<uint32_t> strands;  // One for each.
    uint32_t samples = 0;
  };

  Holders(const Host& host, VirtualThreads& virtual_threads)
      : Source(host, {Metric::kHolders}), unmounted_(host, virtual_threads) {}

  // On the waiting thread, or on the worker for a wait that only it can see. on_wait returns the time to give
  // to on_wait_over.
  bool running() const { return running_.load(); }
  uint64_t on_wait(uint64_t began, const Wait& wait) const;
  // Empty when there is no room, which then is no loss.
  std::optional<uint64_t> try_on_wait(uint64_t began, const Wait& wait) const {
    return waiters_.load()->enter(began, wait);
  }
  void on_wait_over(uint64_t began) const;
  // For the worker, which has found these waiters itself.
  void charge(const std::vector<Queue>& queues, uint64_t now);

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
  uint64_t next_tick() const override { return tick_after(0); }
  // Each interval has its tick at a random point, so that no periodic work can hide between them.
  uint64_t tick_after(uint64_t intervals) const;
  void tick(uint64_t now) override;
  void settle(bool /*last*/) override { give_up_postponed(kNever); }
  int signal() const override { return signal_; }

 private:
  // Samples that a moving holder has yet to take.
  struct Request {
    std::atomic<pid_t> thread{0};
    std::atomic<Address> lock;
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
    bool is_virtual;
  };
  using AskedKey = std::pair<pid_t, Address>;  // The holder, and its lock's identity.

  // Samples whose holder is a virtual thread that could not be caught. They go to the lock's next such
  // holder.
  struct Postponed {
    uint32_t samples = 0;
    uint64_t since = 0;
  };
  using LockKey = std::pair<Address, std::string>;  // With its class.

  static capture::Sample sample_of(std::string_view class_name, uint32_t count);
  void answer(Request& request, pid_t thread, Address self, const ucontext_t& context) const;

  std::vector<Queue> find_queues(uint32_t ticks) const;
  void charge_holder(const Queue& queue, const std::vector<hotspot::JavaThread>& threads, uint64_t now);
  void charge_thread(const hotspot::JavaThread& holder, const Queue& queue, uint64_t now);
  void charge_stack(const Queue& queue, uint32_t samples, pid_t holder, const capture::StoppedStack& stack,
                    const Context* context) const;
  void charge_nobody(record::NoStack reason, std::string_view class_name, uint32_t count) const;
  void give_up_postponed(uint64_t older_than);
  void ask(pid_t thread, bool is_virtual, const Wait& wait, uint32_t count, uint64_t now);
  void postpone(const LockKey& lock, uint32_t samples, uint64_t now);
  uint32_t with_postponed(const Queue& queue);
  void release(const AskedKey& key, const Asked& asked);
  void release_settled(uint64_t now);

  std::atomic<bool> running_{false};
  // Made at the first start and never freed: a wait can end at any time.
  std::atomic<Waiters*> waiters_{nullptr};
  std::array<Request, 256> requests_;
  Pacer pacer_;

  int signal_ = 0;
  uint64_t interval_start_ = 0;  // Of the next tick.
  std::map<AskedKey, Asked> asked_;
  std::map<LockKey, Postponed> postponed_;
  UnmountedHolders unmounted_;
  StillReader reader_{host_};
};

}  // namespace belay::sources
