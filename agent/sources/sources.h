#pragma once

#include <optional>
#include <span>
#include <vector>

#include "agent/sources/source.h"
#include "agent/sources/thread_key.h"
#include "agent/sources/threads.h"

namespace belay::sources {

// Runs the sources that the settings need, and tells them of threads. It knows none by name: list.h does.
class Sources {
 public:
  explicit Sources(Host& host) : host_(host), threads_(host) {}

  // Before any other thread can reach this.
  void add(Source& source) { all_.push_back(&source); }

  // On the thread concerned.
  void on_thread_born();
  void on_java_thread(JNIEnv* jni, jthread thread, bool started);

  // The rest is for the worker. Source says what most of it is for.

  // Whether a session could have what it asks for.
  Status check(const SamplingSettings& settings) const;
  // On failure nothing is left running. The outlet must last until stop.
  Status start(const SamplingSettings& settings, Outlet& outlet);
  Status begin();
  // After begin. Sources that are not concerned run on without a gap. After a failure some may be stopped,
  // until the next change.
  Status change(const SamplingSettings& settings);
  // Afterwards every attempt has reached capture, unless a thread has stayed in a sample for seconds.
  void stop();
  // The same, when each source may fault again, and must not keep the others running.
  void stop_after_fault();
  void forget();

  std::span<Source* const> running() const { return running_; }
  bool any(bool (Source::*quality)() const) const { return std::ranges::any_of(running_, quality); }
  Report describe(Metric metric) const;
  // Whether or not its source runs; null if there is none.
  Tracker* tracker_of(Metric metric) const;
  Tracker* tracker_holding(uint16_t slot, uint64_t time) const;
  uint64_t next_tick() const;
  void tick(uint64_t now, bool with_audits);
  // Also follows threads, and moves away from a signal that another library has taken.
  void tend(uint64_t now);
  void settle(bool last);

  Threads& threads() { return threads_; }
  void on_java_thread_started(pid_t thread);
  // For while the worker cannot drain the records that announce new threads.
  void discover_threads() { follow(threads_.discover()); }

 protected:
  Host& host_;

 private:
  Status start_missing(std::vector<Source*>& started);
  Status begin_each(const std::vector<Source*>& started);
  void stop_each(const std::vector<Source*>& stale);
  Status restart(const std::vector<Source*>& stale);
  Status follow_all_threads();
  void follow(const Threads::Changes& changes);
  void hook_births() const;
  void on_thread_dying();
  void refuse_samples() const;
  void leave_lost_signals();

  std::vector<Source*> all_;
  std::vector<Source*> running_;
  SamplingSettings settings_;
  std::vector<int> lost_signals_;  // Since the start.
  Threads threads_;
  const std::optional<pthread_key_t> at_death_ =
      make_thread_key([](void* self) { static_cast<Sources*>(self)->on_thread_dying(); });
};

}  // namespace belay::sources
