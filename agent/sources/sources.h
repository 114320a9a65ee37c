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

  // On failure nothing is left running. The outlet must last until stop.
  Status start(const SamplingSettings& settings, Outlet& outlet);
  Status begin();
  // Afterwards every attempt has reached capture, unless a thread has stayed in a sample for seconds.
  void stop();
  // The same, when each source may fault again, and must not keep the others running.
  void stop_after_fault();
  void forget();

  std::span<Source* const> running() const { return running_; }
  bool any(bool (Source::*quality)() const) const { return std::ranges::any_of(running_, quality); }
  Report describe(Metric metric) const;
  uint64_t next_tick() const;
  void tick(uint64_t now);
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
  Status start_needed();
  Status follow_all_threads();
  void follow(const Threads::Changes& changes);
  void hook_births() const;
  void on_thread_dying();
  void refuse_samples() const;
  void leave_lost_signals();

  std::vector<Source*> all_;
  std::vector<Source*> running_;
  SamplingSettings settings_;
  Threads threads_;
  const std::optional<pthread_key_t> at_death_ =
      make_thread_key([](void* self) { static_cast<Sources*>(self)->on_thread_dying(); });
};

}  // namespace belay::sources
