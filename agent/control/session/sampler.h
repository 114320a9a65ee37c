#pragma once

#include <functional>
#include <optional>
#include <string>

#include "agent/control/session/generations.h"

namespace belay::control {

// Runs the sources for any number of subscribers, while there is one. Each gets the samples that it would
// have had alone. For the worker.
class Sampler final : private sources::Outlet {
 public:
  Sampler(Runtime& runtime, const Totals& totals)
      : runtime_(runtime), sources_(runtime.sources()), totals_(totals) {}

  // The first leads, until it leaves or another takes the lead. The leader's options decide how deep stacks
  // are, the engine and the blackbox. On failure the others go on as they were.
  Status subscribe(Subscriber& subscriber, bool takes_lead);
  void unsubscribe(Subscriber& subscriber);
  bool running() const { return generations_.drain() != nullptr; }
  Feeds& feeds() { return feeds_; }
  JavaVM* java_vm() const { return runtime_.java_vm(); }

  // The rest is for while it runs.

  // Calls `use_last` once the subscriber's period is complete, then begins the next; no sample falls between
  // them. A blackbox needs a new generation for that. False, with nothing changed, if there is no room for
  // one.
  bool next_period(Subscriber& subscriber, bool keep_last, const std::function<void()>& use_last);

  // Call work at next_due, and whenever capture asks.
  uint64_t next_due() const { return std::min({sources_.next_tick(), next_tending_, next_saving_}); }
  void work();
  bool jvm_crashing() const { return jvm_crashing_; }
  // Brings the counts, or the whole of each recording, up to this moment.
  void update_counts();
  void update_recordings();

 private:
  void drain() override { shrinking_ ? generations_.drain()->set_aside() : generations_.drain()->drain(); }
  void count(uint64_t ProfileCounters::* counter, uint64_t amount) override;
  void warn(const std::string& text) override { feeds_.warn(text); }
  void add_jvm_events(std::span<const profile::JvmEvent> events) override;
  bool wants(pid_t thread) override;
  bool is_left_on(Metric metric) const override { return feeds_.are_left_on(metric); }
  bool allows_pacing() const override { return feeds_.allow_pacing(); }

  Status start(Subscriber& first, bool resumes);
  Status join(Subscriber& subscriber, bool takes_lead);
  Status follow_wishes();
  void set_sampled(const SamplingSettings& sampled);
  void narrow_capture();
  Status follow_choices(const Subscriber& subscriber);
  void leave_tripped_generation();
  void introduce(const Subscriber& subscriber);
  void describe_sources(const Subscriber& subscriber);
  void update_snapshots();
  void note_trackers(const Subscriber& subscriber) const;
  void tend(uint64_t now);
  void make_room();
  void save(uint64_t now);
  void save_outlines();
  void read_kernel_symbols();

  Runtime& runtime_;
  sources::Sources& sources_;
  const Totals& totals_;
  Feeds feeds_{sources_.threads()};
  Generations generations_{runtime_, totals_, feeds_};

  std::optional<std::string> debug_info_hint_;
  uint64_t counted_until_ = 0;
  uint64_t cpu_counted_ = 0;
  uint64_t next_tending_ = 0;
  uint64_t next_saving_ = 0;
  uint64_t next_outline_ = 0;
  bool jvm_crashing_ = false;
  bool shrinking_ = false;
};

}  // namespace belay::control
