#pragma once

#include <atomic>
#include <csignal>
#include <memory>
#include <set>

#include "agent/perf/event.h"
#include "agent/sources/counter/thread_counters.h"
#include "agent/sources/source.h"

namespace belay::sources {

// Samples each thread once for so many occurrences of a perf event.
class Counter final : public Source {
 public:
  explicit Counter(const Host& host) : Source(host, {Metric::kCounter}) {}

  // Signal-safe.
  bool owns(const Pin& pin, const siginfo_t& info) const;
  void on_signal(const Pin& pin, const siginfo_t& info, const ucontext_t& context);

  Status check(const SamplingSettings& settings) const override;
  Status start(const SamplingSettings& settings) override;
  Status begin() override;
  void stop() override;
  bool needs_jvm() const override { return false; }
  Report describe(Metric metric) const override;
  bool goes_on(const SamplingSettings& before, const SamplingSettings& after) override {
    return Source::goes_on(before, after) && before.counter == after.counter &&
           before.target_cpu == after.target_cpu;
  }
  void tend() override;
  void settle(bool last) override;
  void add_thread(pid_t thread) override;
  void remove_thread(pid_t thread) override;
  int signal() const override { return signal_; }
  bool samples_anywhere() const override { return true; }
  bool records_kernel_frames() const override { return kernel_frames_; }
  void on_birth(pid_t thread) override;
  void on_death(pid_t thread) override;

 private:
  // A throttled sample of a hardware counter would otherwise be millions of events in a JFR file.
  static constexpr uint64_t kMostInOneSample = 1024;
  // The kernel takes about 0.1 s to remove each thread's probe, for which a stop and the process's exit wait.
  static constexpr size_t kMostProbes = 64;
  static constexpr size_t kMostKeptForDead = 16;  // Until the next tending.

  // counter_setup.cc
  Status choose_scope(const SamplingSettings& settings);
  Status choose_delivery(const SamplingSettings& settings);
  uint64_t measure_echo();

  // counter.cc
  // Each period is longer by these, or one of a single event would never let its thread go on.
  uint64_t repeated_hits() const {
    return machine::kSignalRepeatsBreakpoint && event_.name.kind == perf::EventName::Kind::kBreakpoint ? 1
                                                                                                       : 0;
  }
  Descriptor open_descriptor(pid_t thread, uint64_t period) const;
  // Null on failure, and errno says why.
  ThreadCounter* open(pid_t thread, uint64_t first_period);
  void count_on(pid_t thread);
  void count_everywhere();
  void close_everywhere();
  void record_rest(ThreadCounter& counter) const;
  void close(ThreadCounter& counter);
  void close_dead();
  void pause_if_stalling(uint64_t now);

  // counter_handler.cc
  capture::Sample sample_of(uint64_t intervals) const;

  // Other threads read these only while `counting_` is set, and the worker changes them only while it is not.
  perf::Event event_;
  perf::Opening opening_;
  std::shared_ptr<perf::Helper> helper_;
  uint64_t interval_ = 1;
  uint64_t echo_ = 0;  // The events that a signal's delivery and return cause, which the handler cannot see.
  uint64_t least_period_ = 1;
  int signal_ = 0;
  int descriptor_limit_ = 0;
  bool kernel_frames_ = false;
  bool repeats_waits_ = false;  // A signal ends the wait that caused it, which then causes another event.

  std::atomic<bool> counting_{false};
  std::atomic<pid_t> rehearsing_{0};                // The worker, while it measures the echo.
  std::atomic<ThreadCounters*> counters_{nullptr};  // Made at the first start, and kept for late signals.
  std::atomic<size_t> open_count_{0};
  std::atomic<bool> throttled_{false};
  std::atomic<bool> cut_counts_{false};
  std::atomic<int> failure_{0};  // The errno of a thread that has no counter.

  // The worker's.
  std::set<pid_t> threads_;
  Report report_;
  uint64_t next_look_ = 0;
  uint64_t resumes_at_ = kNever;
};

}  // namespace belay::sources
