#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/control/output/log.h"
#include "agent/control/session/drain.h"
#include "agent/control/totals.h"

namespace belay::control {

// One run of the sources, which feeds any number of subscribers. The first stays to the end, and the
// blackbox, the audits and the totals follow its recording: what that has no room for is [unsampled] in all.
// The others come and go between two drains. For the worker.
class Sampler final : private sources::Outlet {
 public:
  // All of these outlive it.
  Sampler(Runtime& runtime, Totals& totals, const options::Options& options, Log& log)
      : runtime_(runtime), sources_(runtime.sources()), totals_(totals), options_(options), log_(log) {}

  Status start(Subscriber& first);
  bool running() const { return drain_ != nullptr; }
  uint64_t started_at() const { return started_at_; }
  // Returns what deletes the closed generations' files, to be called once their samples are safe elsewhere.
  std::function<void()> release_blackboxes();

  // The rest is for while it runs.

  // Any but the first.
  void subscribe(Subscriber& subscriber);
  void unsubscribe(Subscriber& subscriber);
  // Gives a subscriber a fresh recording, and returns the closed one; no sample falls between them. The first
  // needs a new generation for that, and gets null, with nothing changed, when there is no room.
  std::shared_ptr<Recording> renew(Subscriber& subscriber);

  // Call work at next_due, and whenever capture asks.
  uint64_t next_due() const { return std::min(sources_.next_tick(), next_tending_); }
  void work();
  bool jvm_crashing() const { return jvm_crashing_; }
  // Records what the sources have counted so far only in the worker's memory.
  void commit_kept_stacks();
  // Brings the counts, or the whole of each recording, up to this moment.
  void update_counts();
  void update_recordings();
  void stop();

 private:
  void drain() override;
  void count(uint64_t ProfileCounters::* counter, uint64_t amount) override;
  void warn(const std::string& text) override;

  std::shared_ptr<Recording> begin_recording() const;
  void describe_sources(profile::Profile& profile) const;
  void attach(const Feed& feed);
  void detach(const Subscriber& subscriber);
  void shut_down();
  void note(std::string_view text) const;
  void update_snapshots() const;
  void tend(uint64_t now);
  void tend_blackbox(uint64_t now);
  void read_kernel_symbols();
  bool next_generation(const std::vector<Feed>& feeds);
  void move_on_to(std::unique_ptr<Drain> next, const std::vector<Feed>& feeds);
  void close_generation(Drain& closed);

  Runtime& runtime_;
  sources::Sources& sources_;
  Totals& totals_;
  const options::Options& options_;
  Log& log_;

  std::vector<Feed> feeds_;
  std::vector<sources::Tracker*> trackers_;
  std::optional<std::string> debug_info_hint_;
  std::unique_ptr<Drain> drain_;
  std::vector<std::shared_ptr<profile::Blackbox>> blackboxes_;  // Of closed generations.

  uint64_t started_at_ = 0;
  uint64_t counted_until_ = 0;
  uint64_t cpu_counted_ = 0;
  uint64_t next_tending_ = 0;
  uint64_t next_blackbox_attempt_ = 0;
  bool jvm_crashing_ = false;
};

}  // namespace belay::control
