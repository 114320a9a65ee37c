#pragma once

#include <optional>

#include "agent/sources/alloc/alloc.h"
#include "agent/sources/cpu/cpu.h"
#include "agent/sources/cpu/cpu_audit.h"
#include "agent/sources/lock/holders.h"
#include "agent/sources/lock/locks.h"
#include "agent/sources/thread_key.h"
#include "agent/sources/threads.h"
#include "agent/sources/wall/wall.h"

namespace belay::sources {

// What one session samples.
struct Plan {
  std::optional<CpuPlan> cpu;
  std::optional<WallPlan> wall;
  std::optional<AllocPlan> alloc;
  std::optional<LockPlan> lock;
  std::optional<HoldersPlan> holders;  // Only with `lock`.
};

// All sources. They live as long as the process, since a signal or a callback can outlast its session.
class Sources {
 public:
  explicit Sources(const Host& host)
      : host_(host),
        threads_(host),
        cpu_(host),
        cpu_audit_(host),
        wall_(host),
        alloc_(host),
        holders_(host),
        locks_(host, holders_) {}

  Threads& threads() { return threads_; }
  Cpu& cpu() { return cpu_; }
  CpuAudit& cpu_audit() { return cpu_audit_; }
  Wall& wall() { return wall_; }
  Alloc& alloc() { return alloc_; }
  Holders& holders() { return holders_; }
  Locks& locks() { return locks_; }

  // Signal-safe, and it needs next to no stack. False when the signal is no source's.
  bool on_signal(const siginfo_t& info, const ucontext_t& context);

  // On the thread concerned.
  void on_thread_born();
  void on_java_thread(JNIEnv* jni, jthread thread, bool started);

  // For the worker. On failure nothing is left running.
  Status start(const Plan& plan);
  // Once capture has somewhere to put samples.
  void admit_samples();
  // Afterwards every attempt has reached capture, unless a thread has stayed in a sample for seconds.
  void stop();
  const Plan& running() const { return running_; }

  // The sampling that the worker does itself. `drain` empties the rings.
  uint64_t next_tick() const;
  void tick(uint64_t now, const std::function<void()>& drain);
  // Before capture moves to a new generation, and after.
  void commit_kept_stacks(const std::function<void()>& drain);
  void forget_stacks();
  // Before a profile is read: records all that has come due.
  void settle(const std::function<void()>& drain);

  void on_java_thread_started(pid_t thread);
  // For while the worker cannot drain the records that announce new threads.
  void discover_threads() { follow(threads_.discover()); }
  // A few times a second: follows threads, and moves away from a signal that another library has taken.
  // Returns what the user should hear of.
  std::vector<std::string> tend(uint64_t now);

 private:
  void on_thread_dying();
  bool offer(const siginfo_t& info, const ucontext_t& context);
  Status start_each(const Plan& plan);
  Status start_clocks(const Plan& plan);
  void stop_clocks();
  void follow(const Threads::Changes& changes);

  const Host& host_;
  Plan running_;
  Threads threads_;
  Cpu cpu_;
  CpuAudit cpu_audit_;
  Wall wall_;
  Alloc alloc_;
  Holders holders_;
  Locks locks_;
  const std::optional<pthread_key_t> at_death_ =
      make_thread_key([](void* self) { static_cast<Sources*>(self)->on_thread_dying(); });
};

}  // namespace belay::sources
