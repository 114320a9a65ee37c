#pragma once

#include <memory>
#include <optional>
#include <string>

#include "agent/control/output/file_series.h"
#include "agent/control/session/jfrsync/jdk_recorder.h"
#include "agent/control/session/sampler.h"
#include "agent/control/session/session_file.h"
#include "agent/resident/clock.h"

namespace belay::control {

// One run from start to stop with its files, and afterwards its data. For the worker.
class Session final : public Subscriber {
 public:
  // `resumed` is null for a fresh recording.
  Session(Sampler& sampler, Backlog& backlog, options::Options options, std::shared_ptr<Recording> resumed)
      : Subscriber(std::move(options), std::move(resumed)), sampler_(sampler), backlog_(backlog) {}

  // Any may be null. A loop without a file goes on with the next of its series.
  Status start(bool takes_lead, std::shared_ptr<OutputFile> file, std::shared_ptr<FileSeries> series,
               std::shared_ptr<Sweeper> sweeper);
  bool running() const { return running_; }
  uint64_t started_at() const { return started_at_; }
  Log& log() { return log_; }
  void warn(const std::string& text) override;
  const std::shared_ptr<FileSeries>& series() const { return series_; }
  const std::shared_ptr<Sweeper>& sweeper() const { return sweeper_; }

  // While running. Call work at next_due.
  uint64_t next_due() const {
    return sampler_.jvm_crashing() ? sources::kNever : std::min(ends_at_, period_end_);
  }
  void work();
  bool timed_out() const { return !sampler_.jvm_crashing() && resident::now() >= ends_at_; }
  void update_recording() { sampler_.update_recordings(); }
  // Gives what has been recorded, and goes on without it. Only for a session without a file.
  profile::Profile take_recording();
  // With jfrsync, brings what the JDK has recorded so far into the file. Sampling goes on meanwhile.
  void update_jdk_events();
  void stop();
  // After a fault, when there will be no stop.
  void abandon() { jdk_.reset(); }

  // The file for the current period.
  SessionFile* file() { return file_ ? &*file_ : nullptr; }
  // Writes it for the last time. The backlog sees to it from then on.
  Result<profile::Notes> finish_file(const OutputSettings& output);

 private:
  void on_sample(const profile::Sample& sample) override;
  void on_jvm_events(std::span<const profile::JvmEvent> events) override;
  void before_renumbering() override;
  bool saves_as_it_goes() const override {
    return Subscriber::saves_as_it_goes() || (file_ && file_->streams());
  }
  void on_snapshots() override;
  void on_outline(std::span<const profile::Sample> outline) override;
  void keep_up() override;

  void set_file(std::shared_ptr<OutputFile> file, bool rewritable);
  void finish_period();
  Status start_jdk_recorder(const OutputFile* file);
  void take_jdk_news();

  Sampler& sampler_;
  Backlog& backlog_;
  Log log_{options()};
  std::shared_ptr<FileSeries> series_;
  std::shared_ptr<Sweeper> sweeper_;
  std::shared_ptr<void> sweeping_;  // While it runs.
  std::optional<SessionFile> file_;
  std::optional<JdkRecorder> jdk_;  // While it runs with jfrsync.
  OutputFile::Action on_saved_;
  bool running_ = false;
  uint64_t started_at_ = 0;
  uint64_t ends_at_ = sources::kNever;
  uint64_t period_end_ = sources::kNever;
};

}  // namespace belay::control
