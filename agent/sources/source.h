#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "agent/schema/sampling_settings.h"
#include "agent/sources/host.h"

namespace belay::sources {

inline constexpr uint64_t kNever = UINT64_MAX;
constexpr uint64_t excess(uint64_t amount, uint64_t over) { return amount - std::min(amount, over); }

// How a metric is being sampled, for the quality statement.
struct Report {
  std::string engine;  // Empty if it is not being sampled. A note then says why.
  uint64_t interval = 0;
  std::string fallback;
  std::vector<std::string> notes;
};

// Follows the things that samples stand for, such as objects, so that a profile can show those that remain.
// A sample names its thing by slot and time, since slots are reused. For the worker.
class Tracker {
 public:
  virtual record::Event event() const = 0;  // Of the samples that show what remains.
  virtual size_t slots() const = 0;
  virtual bool holds(uint16_t slot, uint64_t time) const = 0;
  virtual void refresh(bool jvm_exits) = 0;
  // As of the last refresh.
  virtual bool survived(uint16_t slot, uint64_t time) const = 0;
  // Of a survivor's weight, if it can go in parts.
  virtual uint64_t part_left(uint16_t /*slot*/, uint64_t weight) const { return weight; }
  virtual std::vector<std::string> notes() const = 0;
  // No recording shows that thing, so its slot can go to another.
  virtual void release(uint16_t slot, uint64_t time) = 0;

 protected:
  ~Tracker() = default;
};

// Decides when to sample, and what each sample weighs. A source lives as long as the process, since a signal
// or a callback can outlast its session.
//
// One that takes signals also has `owns(pin, info)` and `on_signal(pin, info, context)`, in a *_handler.cc
// file. They are not virtual, so that the build can follow them.
class Source {
 public:
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  bool records(Metric metric) const { return std::ranges::find(metrics_, metric) != metrics_.end(); }
  virtual bool needs_jvm() const { return true; }
  bool can_run() const { return host_.has_jvm() || !needs_jvm(); }
  virtual bool needed_for(const SamplingSettings& settings) const {
    if (!can_run()) return false;
    return std::ranges::any_of(metrics_, [](Metric metric) { return traits_of(metric).unasked; }) ||
           std::ranges::any_of(settings.events, [&](Metric metric) {
             return records(metric) || std::ranges::count(helps_, metric) != 0;
           });
  }

  // Signal-safe. Other threads look at this under a pin, and leave the source alone while it is false.
  bool admits() const { return admits_.load(); }
  void set_admits(bool admits) { admits_.store(admits); }

  // For the worker, in this order. Every source is checked before any starts. One that fails to start is not
  // stopped. `begin` comes once capture takes samples.
  virtual Status check(const SamplingSettings& /*settings*/) const { return Ok{}; }
  virtual Status start(const SamplingSettings& settings) = 0;
  virtual Status begin() { return Ok{}; }
  virtual void stop() = 0;
  // Lets go of what it has kept, after a stop, for `resume`.
  virtual void forget() {}

  // For the worker, between start and stop; `next_tick` to `forget_native_frames` only after begin.

  virtual Report describe(Metric /*metric*/) const { return {}; }  // For one that it records.
  // A session has come or gone, and the source is still needed. If false, it is stopped and started again.
  virtual bool goes_on(const SamplingSettings& before, const SamplingSettings& after) {
    return std::ranges::all_of(metrics_, [&](Metric metric) {
      return before.takes(metric) == after.takes(metric) &&
             before.interval_of(metric) == after.interval_of(metric);
    });
  }
  virtual uint64_t next_tick() const { return kNever; }
  virtual void tick(uint64_t /*now*/) {}
  virtual void tend() {}  // A few times a second.
  // Before a profile is read: records all that has come due. The `last` time comes just before stop.
  virtual void settle(bool /*last*/) {}
  // A stack that the worker has read means nothing in the next generation. These come before one, and after.
  virtual void commit_kept_stacks() {}
  virtual void forget_stacks() {}
  virtual void forget_native_frames() {}  // More is known of the loaded libraries.
  virtual void add_thread(pid_t /*thread*/) {}
  virtual void remove_thread(pid_t /*thread*/) {}
  // A sample of any source has reached the profile.
  virtual void on_recorded(record::Event /*event*/, pid_t /*thread*/, uint64_t /*weight*/,
                           uint64_t /*detail*/) {}
  // The signal that it uses, or zero. If another library takes that, it is stopped and started again.
  virtual int signal() const { return 0; }
  // Whether it finds threads wherever they happen to be, native ones too, and not only at a call.
  virtual bool samples_anywhere() const { return false; }
  // Whether its ticks rely on every sample having reached on_recorded after a drain.
  virtual bool audits() const { return false; }
  virtual bool records_kernel_frames() const { return false; }
  virtual Tracker* tracker() { return nullptr; }

  // On the thread concerned. The first two are for threads of any kind, and the last comes in any session,
  // whether or not the source runs.
  virtual void on_birth(pid_t /*thread*/) {}
  virtual void on_death(pid_t /*thread*/) {}
  virtual void on_java_thread(JNIEnv* /*jni*/, bool /*started*/) {}

 protected:
  // It also runs for the metrics that it `helps`, which are other sources'.
  Source(const Host& host, std::vector<Metric> metrics, std::vector<Metric> helps = {})
      : host_(host), metrics_(std::move(metrics)), helps_(std::move(helps)) {}
  ~Source() = default;

  const Host& host_;

 private:
  const std::vector<Metric> metrics_;
  const std::vector<Metric> helps_;
  std::atomic<bool> admits_{false};
};

}  // namespace belay::sources
