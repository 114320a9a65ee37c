#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <span>

#include "agent/sources/source.h"

namespace belay::sources {

// Opens a window at the entry of one native function and closes it at that of another, on any threads. The
// probes only note the time, and the worker records the windows. A process has one pair at a time.
class Windows final : public Source {
 public:
  explicit Windows(const Host& host) : Source(host, {Metric::kWindow}) {}

  // Signal-safe. It can come at any time, in any code of the application, and needs next to no stack.
  void on_call(const void* function);

  Status check(const SamplingSettings& settings) const override;
  Status start(const SamplingSettings& settings) override;
  Status begin() override;
  void stop() override;
  bool needs_jvm() const override { return false; }
  Report describe(Metric metric) const override;
  bool goes_on(const SamplingSettings& /*before*/, const SamplingSettings& after) override {
    threshold_ = after.interval_of(Metric::kWindow);
    return true;
  }
  void tend() override { record_closed(); }
  void settle(bool last) override;

 private:
  static constexpr size_t kEdges = 8192;  // That can wait for the worker.
  static constexpr int kTimeBits = 48;
  static constexpr uint64_t kTimeMask = (uint64_t{1} << kTimeBits) - 1;

  using Functions = std::array<std::atomic<const void*>, kMostNamedFunctions>;

  // The stamp is the low bits of the time under those of the ring's lap, so that one store publishes it.
  struct Edge {
    std::atomic<uint64_t> stamp{0};
    std::atomic<pid_t> thread{0};
  };

  struct Opened {
    uint64_t time;
    pid_t thread;
  };

  static uint64_t lap_of(uint64_t edge) { return ((edge / kEdges) + 1) << kTimeBits; }

  void set_open(bool open);  // Signal-safe.
  Result<std::vector<const void*>> probe_named(std::string_view key, std::string_view name) const;
  Result<std::vector<const void*>> probe_in_jvm(std::span<const std::string_view> prefixes) const;
  Status probe_both(const WindowEdges& wanted);
  void disarm();
  void record_closed();

  std::array<Functions, 2> armed_{};  // Those that open, and those that close.
  std::atomic<Edge*> edges_{nullptr};

  WindowEdges probed_;
  std::array<std::vector<const void*>, 2> functions_;  // Of `probed_`.
  bool running_ = false;
  uint64_t threshold_ = 0;
  uint64_t next_edge_ = 0;
  std::optional<Opened> opened_;
  bool overran_ = false;
};

}  // namespace belay::sources
