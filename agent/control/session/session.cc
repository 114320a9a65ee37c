#include "agent/control/session/session.h"

#include <algorithm>

namespace belay::control {

uint64_t when_due(const options::Schedule& schedule, uint64_t from) {
  return from + (schedule.seconds_from(time(nullptr)) * resident::kNanosPerSecond);
}

Session::Session(Runtime& runtime, Totals& totals, Backlog& backlog, options::Options options,
                 std::shared_ptr<Recording> resumed)
    : Subscriber(std::move(resumed)),
      options_(std::move(options)),
      backlog_(backlog),
      sampler_(runtime, totals, options_, log_) {}

Status Session::start() {
  Status started = sampler_.start(*this);
  if (started && options_.timeout) ends_at_ = when_due(*options_.timeout, resident::now());
  return started;
}

uint64_t Session::next_due() const {
  return std::min(sampler_.next_due(), sampler_.jvm_crashing() ? sources::kNever : ends_at_);
}

void Session::work() {
  constexpr uint64_t kFlushPeriod = resident::kNanosPerSecond * 3 / 10;
  const uint64_t now = resident::now();
  const bool was_crashing = sampler_.jvm_crashing();
  sampler_.work();

  // What lives only in the worker's memory would be lost in a crash.
  if (now < next_flush_ && sampler_.jvm_crashing() == was_crashing) return;
  next_flush_ = now + kFlushPeriod;
  if ((file_ && file_->streams()) || !options_.blackbox.empty()) sampler_.commit_kept_stacks();
  sampler_.update_counts();
  if (!file_) return;
  if (!sampler_.jvm_crashing()) {  // A warning may need a new thread, and would land in the crash report.
    for (const std::string& news : file_->file()->take_news()) warn(news);
  }
  file_->keep_up();
}

void Session::warn(const std::string& text) {
  recording()->quality().note(text);
  log_.warn_unless_repeated(text);
}

void Session::on_sample(const profile::Sample& sample) {
  if (file_) file_->add(sample);
}

std::shared_ptr<Recording> Session::take_recording() {
  std::shared_ptr<Recording> closed = sampler_.renew(*this);
  if (closed == nullptr) return recording();
  sampler_.release_blackboxes()();
  return closed;
}

void Session::set_file(std::shared_ptr<OutputFile> file, bool rewritable, OutputFile::Action on_saved) {
  file_.emplace(std::move(file), rewritable, options_, *recording());
  on_saved_ = std::move(on_saved);
}

Result<profile::Notes> Session::finish_file(const OutputSettings& output) {
  Result<profile::Notes> written = file_->write(output, true);
  if (!written) {
    file_->file()->release();
    return written;
  }
  Backlog::Entry entry = file_->hand_over();
  entry.remove_blackboxes = sampler_.release_blackboxes();
  entry.on_saved = on_saved_;
  entry.log = log_;
  backlog_.add(std::move(entry));
  return written;
}

}  // namespace belay::control
