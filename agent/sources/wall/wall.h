#pragma once

#include <array>
#include <atomic>
#include <csignal>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "agent/sources/cpu_timer.h"
#include "agent/sources/pacer.h"
#include "agent/sources/safepoints.h"
#include "agent/sources/source.h"
#include "agent/sources/still_reader.h"

namespace belay::sources {

// Samples every thread once an interval, and never interrupts a system call. The worker reads the stack of a
// thread that stands still, and counts further ticks against it for as long as the thread's CPU clock stays
// the same. A thread that is moving takes its own sample, when a timer on its CPU clock next finds it
// running.
class Wall final : public Source {
 public:
  Wall(const Host& host, Safepoints& safepoints) : Source(host, {Metric::kWall}), safepoints_(safepoints) {}

  // Signal-safe.
  bool owns(const Pin& /*pin*/, const siginfo_t& info) const { return is_timer_of(requests_, info); }
  void on_signal(const Pin& pin, const siginfo_t& info, const ucontext_t& context);

  Status start(const SamplingSettings& settings) override;
  void stop() override;
  Report describe(Metric /*metric*/) const override {
    return {.engine = "wall", .interval = interval_.load()};
  }
  uint64_t next_tick() const override { return next_tick_; }
  void tick(uint64_t now) override;
  void settle(bool /*last*/) override { commit_kept_stacks(); }
  void commit_kept_stacks() override;
  void forget_stacks() override;
  void forget_native_frames() override { forget_stacks(); }
  void add_thread(pid_t thread) override;
  void remove_thread(pid_t thread) override;
  int signal() const override { return signal_; }
  bool needs_jvm() const override { return false; }
  bool samples_anywhere() const override { return true; }
  // A thread's ticks count from one to the other, however late the worker hears of it.
  void on_birth(pid_t thread) override;
  void on_death(pid_t thread) override;

 private:
  // Ticks that a moving thread has yet to take.
  struct Request {
    std::atomic<pid_t> thread{0};
    std::atomic<uint32_t> ticks{0};
  };

  struct Birth {
    std::atomic<pid_t> thread{0};
    std::atomic<uint64_t> time{0};
    std::atomic<uint64_t> ended{0};
  };

  struct Watched {
    uint64_t counted_until = 0;
    uint64_t last_clock = 0;  // Of its CPU time, at the last look.
    Address java_thread;
    uint64_t cpu_time = 0;     // When `stack` was read; zero when there is none.
    uint32_t looks = 0;        // Since then.
    uint64_t frames_hash = 0;  // Taken before the clock was last found unchanged; zero for none.
    capture::StoppedStack stack;
    record::ThreadState state = record::ThreadState::kUnspecified;
    std::unique_ptr<Context> context;
    uint32_t ticks = 0;
    uint64_t since = 0;
    uint8_t marks = 0;  // Of those ticks.
    bool wanted =
        false;  // By some session, at some time. Its last ticks may be taken after that has changed.
    Request* request = nullptr;
    std::optional<CpuTimer> timer;
  };

  Birth& birth_of(pid_t thread) { return births_[thread % births_.size()]; }
  uint32_t ticks_between(uint64_t from, uint64_t until) const;
  bool still_asleep(pid_t thread, Watched& watched);
  void look_at(pid_t thread, Watched& watched, uint64_t now, std::string_view safepoint);
  void ask(pid_t thread, Watched& watched, uint32_t ticks);
  void commit(pid_t thread, Watched& watched) const;
  void commit_unsampled(pid_t thread, uint32_t ticks) const;
  void release(pid_t thread, Watched& watched);
  void find_java_threads();

  std::atomic<uint64_t> interval_{0};
  std::array<Request, 4096> requests_;
  std::array<Birth, 1024> births_;  // A later one takes the place.
  Pacer pacer_;

  int signal_ = 0;
  uint64_t first_tick_ = 0;
  uint64_t next_tick_ = 0;
  std::map<pid_t, Watched> threads_;
  // Those, or empty after a change. Fetching stacks ahead along it saves a fifth of a tick.
  std::vector<std::pair<const pid_t, Watched>*> in_order_;
  Context spare_context_;  // Making one for each look would be a tenth of its cost.
  bool has_new_threads_ = false;
  StillReader reader_{host_};
  Safepoints& safepoints_;
};

}  // namespace belay::sources
