#pragma once

// All that a session needs, without a JVM: capture, the rings and the files are the real ones.

#include <gmock/gmock.h>

#include <filesystem>
#include <set>

#include "agent/control/commands/profiler.h"

namespace belay::control {

options::Options parsed(const std::string& text);
std::string contents_of(const std::filesystem::path& path);
uint64_t samples_of(Recording& recording, Metric metric);

// Takes a sample when it is told to, and writes down what it is asked to do.
class TestSource final : public sources::Source, public sources::Tracker {
 public:
  TestSource(const sources::Host& host, Metric metric, std::vector<std::string>& calls)
      : Source(host, metric == Metric::kAlloc ? std::vector{metric, Metric::kLive} : std::vector{metric}),
        metric_(metric),
        calls_(calls) {}

  void sample(uint32_t count) const;  // At the interval that it was started with.
  // Returns the slot of the object that it has sampled.
  uint16_t sample_object();

  std::string fails_in;       // "check", "start" or "begin".
  uint32_t kept_samples = 0;  // As the wall clock keeps those of a sleeping thread.
  int wanted_signal = 0;
  bool faults_in_stop = false;
  bool tracks = false;
  std::set<uint16_t> live_slots;
  uint64_t weight_recorded = 0;

 private:
  Status call(const std::string& step) const;

  Status check(const SamplingSettings& /*settings*/) const override { return call("check"); }
  Status start(const SamplingSettings& settings) override;
  Status begin() override { return call("begin"); }
  void stop() override;
  sources::Report describe(Metric metric) const override;
  void settle(bool /*last*/) override { commit_kept_stacks(); }
  void commit_kept_stacks() override { sample(std::exchange(kept_samples, 0)); }
  void on_recorded(record::Event /*event*/, pid_t /*thread*/, uint64_t weight, uint64_t /*detail*/) override {
    weight_recorded += weight;
  }
  int signal() const override { return signal_; }
  Tracker* tracker() override { return tracks ? this : nullptr; }

  record::Event event() const override { return record::Event::kLive; }
  size_t slots() const override { return 1024; }
  bool holds(uint16_t slot, uint64_t /*time*/) const override { return live_slots.contains(slot); }
  void refresh(bool /*jvm_exits*/) override {}
  bool survived(uint16_t slot, uint64_t time) const override { return holds(slot, time); }
  std::vector<std::string> notes() const override { return {}; }
  void release(uint16_t slot, uint64_t /*time*/) override { live_slots.erase(slot); }

  const Metric metric_;
  std::vector<std::string>& calls_;
  uint64_t interval_ = 0;
  int signal_ = 0;
  uint16_t last_slot_ = 0;
};

// One at a time. Its sources are `cpu`, then `alloc`.
class TestJvm {
 public:
  TestJvm();
  TestJvm(const TestJvm&) = delete;
  TestJvm& operator=(const TestJvm&) = delete;
  ~TestJvm();

  static const resident::ResidentTable& resident();
  std::unique_ptr<Profiler> make_profiler();

  const std::filesystem::path folder;
  std::map<std::string, uint64_t> totals;
  int stolen_signal = 0;
  std::vector<std::string> calls;
  std::optional<TestSource> cpu;
  std::optional<TestSource> alloc;
  std::optional<sources::Sources> sources;
  std::optional<Runtime> runtime;
};

}  // namespace belay::control
