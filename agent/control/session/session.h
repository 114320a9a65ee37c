#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/control/output/file_series.h"
#include "agent/control/output/log.h"
#include "agent/control/session/drain.h"
#include "agent/control/session/recording.h"
#include "agent/control/session/runtime.h"
#include "agent/control/session/session_file.h"
#include "agent/options/options.h"
#include "agent/resident/clock.h"

namespace belay::control {

// One run from start to stop, and afterwards its data. For the worker.
class Session {
 public:
  struct Setup {
    options::Options options;
    std::string build;
    std::shared_ptr<OutputFile> file;    // Open already; null for none.
    std::shared_ptr<FileSeries> series;  // Not null for a loop.
    std::shared_ptr<Recording> resumed;  // Null for a fresh one.
    std::vector<std::string> notes;      // For each of its recordings.
  };

  static Result<std::unique_ptr<Session>> start(Runtime& runtime, Totals& totals, Backlog& backlog,
                                                Setup setup);
  Session(Runtime& runtime, Totals& totals, Backlog& backlog, Setup setup);

  bool running() const { return drain_ != nullptr; }
  const options::Options& options() const { return options_; }
  const std::shared_ptr<Recording>& recording() const { return recording_; }
  SessionFile* file() { return file_ ? &*file_ : nullptr; }
  Log& log() { return log_; }
  uint64_t seconds_running() const;

  // While running. Call work at next_due, and whenever capture asks.
  uint64_t next_due() const;
  void work();
  bool timed_out() const { return resident::now() >= ends_at_; }
  // Brings the counts, or the whole profile, up to this moment.
  void update_counts();
  void update_profile();
  // Gives what has been recorded, and goes on with a fresh recording. Only for a session without a file.
  std::shared_ptr<Recording> take_recording();
  // Stops sampling and settles the profile. The file is left to the caller.
  void stop();
  // Writes the file. If the session has stopped, the backlog sees to it from then on.
  Result<profile::Notes> write_file(const OutputSettings& output);

  // Returns what deletes the closed generations' files, to be called once their samples are safe elsewhere.
  std::function<void()> release_blackboxes();

 private:
  static constexpr uint64_t kNever = UINT64_MAX;

  std::shared_ptr<Recording> begin_recording();
  void take(const profile::Sample& sample);
  void drain();
  void audit_cpu(bool settles);
  void audit_alloc(bool settles);
  void commit_kept_stacks();
  void tend(uint64_t now);
  void tend_blackbox(uint64_t now);
  void read_kernel_symbols();
  void settle_profile();
  bool next_generation(Recording& recording);
  void move_on_to(std::unique_ptr<Drain> next);
  void close_generation(Drain& closed);
  std::shared_ptr<Recording> capture_into_new_recording();
  void next_period();
  Result<profile::Notes> finish_file(const OutputSettings& output);
  void warn(const std::string& text);

  Runtime& runtime_;
  sources::Sources& sources_;
  Totals& totals_;
  Backlog& backlog_;
  const std::shared_ptr<FileSeries> series_;
  const options::Options options_;
  const std::string build_;
  const std::vector<std::string> notes_;
  const bool tracks_live_;
  Log log_;
  std::shared_ptr<Recording> recording_;
  std::optional<SessionFile> file_;
  std::unique_ptr<Drain> drain_;
  std::vector<std::shared_ptr<profile::Blackbox>> blackboxes_;  // Of closed generations.

  const uint64_t started_at_ = resident::now();
  uint64_t counted_until_ = started_at_;
  uint64_t cpu_counted_;
  uint64_t ends_at_ = kNever;
  uint64_t next_tending_ = 0;
  uint64_t next_flush_ = 0;
  uint64_t next_period_ = kNever;
  uint64_t next_blackbox_attempt_ = 0;
  bool jvm_crashing_ = false;
  std::string last_warning_;
};

}  // namespace belay::control
