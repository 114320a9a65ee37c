#pragma once

#include <memory>
#include <optional>
#include <string>

#include "agent/control/session/sampler.h"
#include "agent/control/session/session_file.h"
#include "agent/resident/clock.h"

namespace belay::control {

// When a schedule that began at `from` next comes due.
uint64_t when_due(const options::Schedule& schedule, uint64_t from);

// One run from start to stop with its file, and afterwards its data. For the worker.
class Session final : public Subscriber {
 public:
  // `resumed` is null for a fresh recording.
  Session(Runtime& runtime, Totals& totals, Backlog& backlog, options::Options options,
          std::shared_ptr<Recording> resumed);

  Status start();
  bool running() const { return sampler_.running(); }
  const options::Options& options() const { return options_; }
  Sampler& sampler() { return sampler_; }
  Log& log() { return log_; }

  // While running. Call work at next_due, and whenever capture asks.
  uint64_t next_due() const;
  void work();
  bool timed_out() const { return !sampler_.jvm_crashing() && resident::now() >= ends_at_; }
  void warn(const std::string& text);
  // Gives what has been recorded, and goes on with a fresh recording. Only for a session without a file.
  std::shared_ptr<Recording> take_recording();

  // The file for the current recording. `on_saved` may be null.
  void set_file(std::shared_ptr<OutputFile> file, bool rewritable, OutputFile::Action on_saved);
  SessionFile* file() { return file_ ? &*file_ : nullptr; }
  // Writes it for the last time. The backlog sees to it from then on.
  Result<profile::Notes> finish_file(const OutputSettings& output);

 private:
  void on_sample(const profile::Sample& sample) override;

  const options::Options options_;
  Backlog& backlog_;
  Log log_{options_};
  Sampler sampler_;
  std::optional<SessionFile> file_;
  OutputFile::Action on_saved_;
  uint64_t ends_at_ = sources::kNever;
  uint64_t next_flush_ = 0;
};

}  // namespace belay::control
