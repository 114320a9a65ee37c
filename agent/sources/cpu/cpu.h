#pragma once

#include <array>
#include <atomic>
#include <csignal>
#include <map>
#include <memory>
#include <optional>
#include <variant>

#include "agent/sources/cpu/itimer.h"
#include "agent/sources/cpu/newborn_timers.h"
#include "agent/sources/cpu/perf_event.h"
#include "agent/sources/cpu/target_cpu.h"
#include "agent/sources/cpu_timer.h"
#include "agent/sources/pacer.h"
#include "agent/sources/source.h"

namespace belay::sources {

// Samples each thread once for every interval of CPU time that it uses.
class Cpu final : public Source {
 public:
  explicit Cpu(const Host& host) : Source(host, {Metric::kCpu}) {}

  // Signal-safe.
  bool owns(const Pin& pin, const siginfo_t& info) const;
  void on_signal(const Pin& pin, const siginfo_t& info, const ucontext_t& context);

  Status check(const SamplingSettings& settings) const override { return check_target_cpu(settings); }
  Status start(const SamplingSettings& settings) override;
  void stop() override;
  Report describe(Metric metric) const override;
  bool goes_on(const SamplingSettings& before, const SamplingSettings& after) override {
    return Source::goes_on(before, after) && before.engine == after.engine &&
           before.all_user == after.all_user && before.target_cpu == after.target_cpu &&
           before.cpu_helper == after.cpu_helper;
  }
  void add_thread(pid_t thread) override;
  void remove_thread(pid_t thread) override;
  int signal() const override { return signal_; }
  bool needs_jvm() const override { return false; }
  bool samples_anywhere() const override { return true; }
  bool records_kernel_frames() const override {
    return engine_ == CpuEngine::kPerf && with_kernel_ && kernel_frames_.load();
  }
  void on_birth(pid_t thread) override { newborns_.on_birth(thread); }
  void on_death(pid_t thread) override { newborns_.on_death(thread); }

 private:
  // Threads whose event would get a higher descriptor are given timers.
  static constexpr int kDescriptors = 16384;

  using Clock = std::variant<std::shared_ptr<PerfEvent>, CpuTimer>;

  void on_perf_signal(const Pin& pin, int descriptor, const ucontext_t& context);
  void record_periods(const PerfEvent& event, uint32_t others, const ucontext_t& context) const;
  void record(uint32_t count, std::span<const uint64_t> kernel_pcs, const ucontext_t& context) const;

  std::optional<std::string> probe_perf(const SamplingSettings& settings);  // What stands in the way.
  bool add_perf_event(pid_t thread);
  std::unique_ptr<PerfEvent> open_perf_event(pid_t thread, uint64_t period, bool with_kernel) const {
    return PerfEvent::open(thread, period, with_kernel, host_.budget, target_cpu_.load(), helper_.get());
  }
  uint64_t first_period();
  void release(Clock& clock);

  std::atomic<uint64_t> interval_{0};
  std::atomic<uint32_t> most_due_at_a_tick_{0};
  std::atomic<bool> kernel_frames_{true};
  std::atomic<int> target_cpu_{-1};
  std::array<Published<PerfEvent>, kDescriptors> events_;  // By descriptor; `closed_` for one that we had.
  PerfEvent closed_;
  Pacer pacer_;
  NewbornTimers newborns_;
  Itimer itimer_;

  CpuEngine engine_ = CpuEngine::kCtimer;
  bool with_kernel_ = false;
  std::shared_ptr<perf::Helper> helper_;
  int signal_ = 0;
  uint64_t random_ = 0;
  int descriptor_limit_ = 0;
  size_t perf_events_ = 0;
  std::map<pid_t, Clock> clocks_;
  Report report_;
  size_t unsampled_threads_ = 0;
};

}  // namespace belay::sources
