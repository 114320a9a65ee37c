#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "agent/capture/generation.h"
#include "agent/control/session/feeds.h"
#include "agent/control/session/runtime.h"
#include "agent/control/totals.h"
#include "agent/options/options.h"
#include "agent/profile/blackbox/blackbox.h"

namespace belay::control {

// One generation, and the way from its rings into each feed's recording. The blackbox, the audits and the
// totals get every sample as it was taken.
class Drain {
 public:
  // Publishes a new generation. The one that it replaces must then be closed, before this is drained.
  static Result<std::unique_ptr<Drain>> open(Runtime& runtime, const options::Options& options,
                                             const profile::Info& info, Feeds& feeds);
  Drain(Runtime& runtime, Feeds& feeds, std::shared_ptr<capture::Generation> generation,
        std::unique_ptr<profile::Blackbox> blackbox);

  void drain();
  // Empties the rings while the recordings cannot be touched. The next drain takes those records first.
  void set_aside();
  size_t next_generation_bytes() const;
  void add_news_to(const Totals& totals) { totals.count(counts_, counted_in_totals_); }
  // Java threads whose start was drained since the last call.
  std::vector<pid_t> take_started_threads() { return std::exchange(started_threads_, {}); }
  bool nearly_full() const;

  // After a fault in capture, it takes no more samples.
  bool tripped() const { return generation_->breaker().tripped(); }

  bool has_blackbox() const { return blackbox_ != nullptr; }
  // Its file was cut short, and capture has stopped. The samples that were in its rings are lost.
  bool blackbox_cut() const { return generation_->breaker().file_lost(); }
  // These two do nothing without a blackbox. The outline is of the leader's recording.
  void pulse(profile::blackbox::Pulse::State state) const;
  void save_outline(std::span<const profile::Sample> outline);
  void save_jvm_events(std::span<const profile::JvmEvent> events);  // Likewise.
  // Why the blackbox needs a successor, if it does.
  std::optional<std::string> check_blackbox() const;
  // The first failure of a run, if there has been one since the last call.
  std::optional<Error> take_journal_failure() { return std::exchange(journal_failure_, std::nullopt); }

  // After unpublishing: drains what samples in progress still commit, settles the counts, and retires the
  // generation. Returns its blackbox, if it has one, which is needed until the samples are safe elsewhere.
  std::unique_ptr<profile::Blackbox> close();

 private:
  template <typename Work>
  bool in_store(Work work) const;
  bool blackbox_is_whole() const;
  void drain_ring(const Pin& pin, size_t index, bool sets_aside);
  void take(const Pin& pin, std::span<const std::byte> bytes);
  void take_sample(const Pin& pin, const record::SampleRecord& raw, std::span<const std::byte> bytes);
  profile::Decoded decode(const Pin& pin, Feed& feed, std::span<const std::byte> bytes) const;
  void note_journal(const Status& journaled);
  void count(const Pin& pin);
  void lose(record::Loss reason, uint64_t count);

  Runtime& runtime_;
  Feeds& feeds_;
  std::shared_ptr<capture::Generation> generation_;
  std::unique_ptr<profile::Blackbox> blackbox_;
  profile::Quality counts_;
  std::vector<uint64_t> counted_in_totals_;
  std::array<uint64_t, record::kLossNames.size()> losses_counted_{};
  std::vector<std::byte> drained_;  // One ring's records, out of the store,
  std::vector<uint32_t> sizes_;     // and the size of each.
  std::deque<std::vector<std::byte>> set_aside_;
  bool journal_failing_ = false;
  std::optional<Error> journal_failure_;
  uint64_t faults_counted_ = 0;
  uint64_t records_ = 0;
  bool damaged_ = false;
  std::vector<pid_t> started_threads_;
};

}  // namespace belay::control
